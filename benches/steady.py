"""Whether a long run at full write load makes an ensemble elect another leader."""

from __future__ import annotations

from contextlib import closing

from . import load
from .ensemble import Ensemble, EnsembleError, zoolet
from .results import Findings, markdown, say
from .writer import Writer


def study(seconds: float) -> Findings:
    say(f"Full write load for {seconds:g} s")
    with Ensemble(zoolet()) as ensemble:
        with closing(Writer(ensemble.leader())) as writer:
            epoch = writer.write() >> 32

        def elections() -> int:
            return (ensemble.leader().statistic("Zxid") >> 32) - epoch

        try:
            report = load.generate(ensemble, f"set --seconds {seconds} --warmup 0")
        except EnsembleError as error:
            raise EnsembleError(f"{error}\nelections until then: {elections()}") from None
        report["elections"] = elections()
    lines = [
        ["Steady load", "Throughput", "Worst latency", "Elections"],
        [
            f"setData, 1 KiB, for {seconds:g} s",
            f"{report['per_second']:,.0f}/s",
            f"{report['latency_us']['max'] / 1000:,.0f} ms",
            str(report["elections"]),
        ],
    ]
    return Findings(markdown(lines), report)

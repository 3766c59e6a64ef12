"""Importing directories that real ZooKeeper servers write as the tests run."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.support")

import stat

from .support import HOSTILE

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


def enter(terminal, keys, *answers, prompt="> "):
    """Types a line, and waits for its answers and for the next prompt."""
    terminal.type(keys + "\r")
    terminal.expect("\n")
    for answer in [*answers, prompt]:
        terminal.expect(answer)


def test_completion_relative_paths_and_mistakes(zoolet, root, tmp_path):
    zoolet("create", "-p", f"{root}/services/two words", "found it")
    zoolet("create", f"{root}/settings", "-", stdin=HOSTILE)
    with zoolet.on_terminal("shell", XDG_STATE_HOME=str(tmp_path)) as terminal:
        terminal.expect("zoolet /> ")
        enter(terminal, f"cd {root[:12]}\t", prompt=f"zoolet {root}> ")
        enter(terminal, "ge\tser\tt\t", "found it")
        enter(terminal, "ls --rec\t", f"{root}/services/two words")
        terminal.type("get se\t\t")
        terminal.expect("services")
        terminal.expect("settings")
        enter(terminal, "t\t", r"\x1b]0;owned")
        enter(terminal, "get nothing", "no such znode")
        enter(terminal, "frobnicate", "unrecognized")
        enter(terminal, "get 'unclosed", "not closed")
        enter(terminal, "set settings -", "name a file")
        enter(terminal, "help", "watch", "exit")
        enter(terminal, "rm -r ser\t --json", '"deleted":2')
        enter(terminal, "cd services/../..", prompt="zoolet /> ")
        terminal.type(CTRL_D)
        assert terminal.finish() == 0
    assert b"owned\x07" not in terminal.shown


def test_ctrl_c_ends_a_command_but_not_the_session(zoolet, root, tmp_path):
    with zoolet.on_terminal("shell", "--no-history", XDG_STATE_HOME=str(tmp_path)) as terminal:
        terminal.expect("> ")
        enter(terminal, f"create {root}/mine --ephemeral")
        for round_ in range(2):
            enter(terminal, f"watch {root}", prompt="Watching")
            zoolet("set", root, f"v{round_}")
            terminal.expect(f"changed {root} = v{round_}")
            terminal.type(CTRL_C)
            terminal.expect("> ")
        terminal.type("half a line" + CTRL_C)
        terminal.expect("\n")
        terminal.expect("> ")
        enter(terminal, f"tree {root}", "mine (ephemeral)")
        terminal.type("exit\r")
        assert terminal.finish() == 0
    assert zoolet("ls", root) == ""
    assert list(tmp_path.iterdir()) == []


def test_the_history_lasts_and_holds_no_password(ours, tmp_path):
    ours("create", "/remembered", "still here", "--acl", "auth::r", "--auth", "digest:ann:hunter2")
    with ours.on_terminal("shell", XDG_STATE_HOME=str(tmp_path)) as terminal:
        terminal.expect("> ")
        enter(terminal, "get /remembered", "not permitted")
        enter(terminal, "auth digest:ann:hunter2")
        enter(terminal, "ls --auth digest:ann:hunter2", "unexpected")
        enter(terminal, " create /private hunter2")
        enter(terminal, UP, "still here")
    history = tmp_path / "zoolet" / "history"
    assert "hunter2" not in history.read_text()
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    with ours.on_terminal("shell", XDG_STATE_HOME=str(tmp_path)) as terminal:
        terminal.expect("> ")
        enter(terminal, UP, 'not permitted by the ACL: "/remembered"')


def test_a_script_stops_at_its_first_failure(zoolet, root):
    script = f"# a comment\n\ncd {root}\ncreate a 'x y'\nget a\npwd\nrm b\ncreate never\n"
    assert zoolet("shell", stdin=script.encode(), status=5) == f"{root}/a\nx y\n{root}\n"
    assert zoolet("ls", root) == "a\n"


def test_a_password_is_not_echoed(ours):
    with ours.on_terminal("hash-password", "super") as terminal:
        terminal.expect("Password: ")
        terminal.wait_until_silent()
        terminal.type("test\r")
        terminal.expect("super:D/InIHSb7yEEbrWz8b9l71RjZJU=")
    assert b"test" not in terminal.shown

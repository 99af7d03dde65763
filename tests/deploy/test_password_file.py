import pytest

from harness import OK, is_error


def test_a_password_comes_from_a_file_and_a_rewrite_can_override_it(start_server, tmp_path):
    (tmp_path / "password").write_text('with "quotes" and spaces \n')
    config = tmp_path / "holdfast.conf"
    config.write_text(f"requirepass old\nrequirepass-file {tmp_path}/password\n")
    server = start_server(config=config)
    assert is_error(server.client()("GET", "key"), "NOAUTH")
    client = server.client(password='with "quotes" and spaces ')
    assert client("CONFIG", "REWRITE") == OK
    assert "quotes" not in config.read_text()
    assert (
        client.pipeline([("CONFIG", "SET", "requirepass", "new"), ("CONFIG", "REWRITE")])
        == [OK] * 2
    )
    assert server.restart().client()("AUTH", "new") == OK


@pytest.mark.parametrize("text", ["", "\n", "one\ntwo\n"])
def test_a_file_without_one_password_stops_the_start(make_server, tmp_path, text):
    (tmp_path / "password").write_text(text)
    assert "on one line" in make_server().start_fails("--requirepass-file", tmp_path / "password")

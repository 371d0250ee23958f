import openai
import pytest

import localgen
from localgen.server import Access
from tests.server.serving import CHAT, HELLO, error_of, serving

APP = "tauri://localhost"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:8080"])
def test_loopback_names_are_answered(site, host):
    assert site.send("GET", "/v1/models", headers={"Host": host}).status == 200


@pytest.mark.parametrize("host", ["page.test", "localhost.page.test", "127.0.0.1.page.test:80", "a@localhost", ""])
def test_a_rebound_name_is_refused(site, host):
    assert error_of(site.send("GET", "/v1/models", headers={"Host": host}), 403)["code"] == "host_not_allowed"


@pytest.mark.parametrize("origin", ["https://page.test", "null", "http://localhost:3000"])
def test_a_web_page_cannot_use_it_unasked(site, origin):
    response = site.send("POST", CHAT, {"messages": HELLO}, {"Origin": origin, "Content-Type": "text/plain"})
    assert error_of(response, 403)["code"] == "origin_not_allowed"
    assert "access-control-allow-origin" not in response.headers
    assert not site.model.streams


def test_an_admitted_page_with_a_key(model):
    with serving(model, api_key="sesame", origins=(APP,), host_names=("Helper.test",)) as site:
        preflight = {"Origin": APP, "Access-Control-Request-Method": "POST"}
        response = site.send("OPTIONS", CHAT, headers={**preflight, "Access-Control-Request-Headers": "authorization"})
        assert (response.status, response.headers["access-control-allow-origin"]) == (200, APP)

        headers = {"Origin": APP, "Host": "helper.test"}
        for key, status in (("", 401), ("Bearer sésame", 401), ("Basic sesame", 401), ("Bearer sesame", 200)):
            response = site.send("GET", "/v1/models", headers={**headers, "Authorization": key})
            assert (response.status, response.headers["access-control-allow-origin"]) == (status, APP)
        error_of(site.send("GET", "/health", headers={"Origin": APP + "2", "Authorization": "Bearer sesame"}), 403)
        with pytest.raises(openai.AuthenticationError):
            site.chat()
        assert site.client.with_options(api_key="sesame").models.list().data


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"host": "::"},
        {"host": ""},
        {"host": "box.test"},
        {"origins": ("*",)},
        {"origins": ("null",)},
    ],
)
def test_open_settings_need_a_key(settings):
    with pytest.raises(localgen.LocalgenError, match="needs an API key"):
        Access(**settings)
    with pytest.raises(localgen.LocalgenError, match="not empty"):
        Access(**settings, api_key="")
    assert Access(**settings, api_key="sesame").middleware()


def test_an_origin_that_could_never_match_is_refused():
    with pytest.raises(localgen.LocalgenError, match="not an origin"):
        Access(origins=("http://localhost:5173/",))

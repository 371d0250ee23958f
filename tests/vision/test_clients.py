"""Pictures through the command line, a batch and the server."""

import base64
import json
import pickle

import pytest

import localgen
from tests.cli.commands import invoke
from tests.server.serving import error_of, serving
from tests.tiny_vision import picture, saved

URLS = ["data:image/png;base64," + base64.b64encode(saved(picture(seed))).decode() for seed in range(2)]


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "data" / "photos").mkdir(parents=True)
    for seed in range(2):
        picture(seed).save(folder / f"{seed}.png")
    return folder


def odds(model, text, *seeds):
    return model.classify(text, ["a", "b"], images=[picture(seed) for seed in seeds])


def command(model, *arguments):
    return invoke(*arguments, "--classify", "--choice", "a,b", "-m", model.path, "--threads", 1)


def test_run(seeing, photos):
    done = command(seeing, "run", "Which?", "--image", photos / "1.png", "--image", photos / "0.png")
    assert json.loads(done.stdout) == pytest.approx(odds(seeing, "Which?", 1, 0), abs=0.002)
    assert "<image>" in command(seeing, "run", "--image", photos / "1.png", "--show-prompt").stderr


def test_a_batch_reads_a_column_of_paths_from_the_tables_folder(seeing, tiny, photos, tmp_path):
    cells = ["photos/0.png", ["photos/1.png", URLS[0]], "photos/absent.png", ""]
    (table := photos.parent / "in.jsonl").write_text("\n".join(json.dumps({"Photo": c, "q": "Which?"}) for c in cells))
    job = ["batch", table, "-o", tmp_path / "out.jsonl", "--image-column", "photo", "-p", "{q}"]
    assert "cannot see pictures" in command(tiny, *job).stderr
    assert command(seeing, *job).exit_code == 3
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    for row, seeds in zip(rows, [(0,), (1, 0)], strict=False):
        assert row["probability"] == pytest.approx(max(odds(seeing, "Which?", *seeds).values()), abs=0.002)
    assert "absent.png" in rows[2]["error"] and "nothing in 'Photo'" in rows[3]["error"]
    assert "--image-max-tokens" in command(seeing, *job, "--image-max-tokens", 20).stderr
    assert "no column 'foto'" in command(seeing, "batch", table, "--image-column", "foto").stderr


def test_a_folder_of_pictures_needs_no_ocr(seeing, photos):
    rows = map(json.loads, command(seeing, "batch", photos, "--image-column", "file").stdout.splitlines())
    expected = [max(odds(seeing, "", seed).values()) for seed in range(2)]
    assert [row["probability"] for row in rows] == pytest.approx(expected, abs=0.002)


def test_eval_asks_again_when_a_picture_has_changed(seeing, photos, encoded):
    (table := photos / "test.csv").write_text("file,label\n0.png,a\n1.png,b\n")
    for seed, tiles in [(1, 20), (1, 20), (5, 30)]:
        picture(seed).save(photos / "1.png")
        assert command(seeing, "eval", table, "--image-column", "file").exit_code == 0
        assert len(encoded) == tiles


def test_a_task_keeps_its_column_and_its_rows_can_travel(seeing, photos, tmp_path):
    localgen.Task("name?", prompt="Who?", image_column="photo").save(tmp_path / "task")
    task = localgen.Task.load(tmp_path / "task")
    document = pickle.loads(pickle.dumps(task.document(photos / "0.png")))
    (photos / "0.png").unlink()
    (result,) = task.answer(seeing, [document])
    assert "<image>Who?" in result.prompt
    with pytest.raises(localgen.InputError, match="generate or classify"):
        task.replace(method="extract")


def test_the_server_takes_data_urls_on_each_route(seeing):
    options = {"temperature": 0, "max_tokens": 4}
    expected = seeing.generate("What?", images=[picture(1)], **options)
    with serving(seeing) as site:
        parts = [
            {"type": "image_url", "image_url": {"url": URLS[1], "detail": "auto"}},
            {"type": "text", "text": "What?"},
        ]
        chat = site.chat([{"role": "user", "content": parts}], **options)
        assert (chat.choices[0].message.content, chat.usage.prompt_tokens) == (
            expected.text,
            expected.usage.prompt_tokens,
        )
        items = [
            {"type": "input_image", "image_url": URLS[1], "detail": "auto"},
            {"type": "input_text", "text": "What?"},
        ]
        given = [{"role": "user", "content": items}]
        response = site.client.responses.create(model="default", input=given, temperature=0, max_output_tokens=4)
        assert response.output_text == expected.text

        questions = {"q": {"type": "choice", "instructions": "Which?", "criteria": {"a": None, "b": None}}}
        for body, state in [
            ({"state": "It", "files": URLS}, "It"),
            ({"state": [{"content": parts[:1]}], "images": URLS[:1]}, '[{"content": []}]'),
        ]:
            answer = json.loads(site.send("POST", "/v1/systemone", body | {"questions": questions}).body)["answers"][
                "q"
            ]
            assert answer["probabilities"] == pytest.approx(odds(seeing, f"{state}\n\nWhich?", 0, 1), abs=0.002)
        bad = {"state": "It", "files": ["data:image/png;base64,AAAA"], "questions": questions}
        assert error_of(site.send("POST", "/v1/systemone", bad), 400)["code"] == "invalid_image"


def test_the_server_refuses_other_urls_and_bad_pictures(seeing, tiny, photos):
    def body(url, role="user"):
        return {"messages": [{"role": role, "content": [{"type": "image_url", "image_url": {"url": url}}]}]}

    with serving(seeing) as site:
        for url in (f"{site.url}/models", (photos / "0.png").as_uri(), str(photos / "0.png")):
            assert site.refusal(body(url))["param"] == "messages[0].content[0].image_url.url"
        assert site.refusal(body("data:image/png;base64," + "A" * 2**23))["code"] == "invalid_image"
        assert "role user" in site.refusal(body(URLS[0], "system"))["message"]
    with serving(tiny) as site:
        assert "cannot see pictures" in site.refusal(body(URLS[0]))["message"]

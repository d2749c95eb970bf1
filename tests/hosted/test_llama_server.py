"""A study against llama.cpp's own server."""

from tests.hosted.study import write_study

ARMS = """
[arms.scored]
answer = "probabilities"
[arms.scored_completion]
answer = "probabilities"
style = "first_person"
[arms.written]
answer = "text"
[arms.written_completion]
answer = "text"
style = "first_person"
"""


def test_both_styles_with_probabilities_and_text(doxa, llama_server):
    study = write_study(doxa, llama_server, 3, max_tokens=8, temperature=0)
    doxa("run", doxa.write(study.read_text() + ARMS), "--yes")
    arms = doxa.sql(
        """select arm, count(*) as calls, count(error) as errors, min(input_tokens) as tokens,
            min(length(text)) as letters, min(served_model) as served
        from calls group by arm order by arm"""
    )
    assert [(arm["calls"], arm["errors"]) for arm in arms] == [(6, 0), (3, 0), (3, 0), (3, 0)]
    assert all(arm["tokens"] > 20 and arm["letters"] and "SmolLM2" in arm["served"] for arm in arms)
    masses = doxa.sql("select option_mass from answers where arm = 'scored' and status = 'ok'")
    assert len(masses) == 3
    assert all(0.01 < row["option_mass"] <= 1 for row in masses)


def test_replies_are_drawn_from_the_models_own_distribution(doxa, llama_server):
    """The server's defaults would leave at most its 40 likeliest first words."""
    design = {"prompt": "{{ persona }} A random word:", "style": "first_person", "reask": 0}
    design |= {"answer": "text", "repeats": 100}
    doxa("run", write_study(doxa, llama_server, 1, design=design, max_tokens=1), "--yes")
    replies = doxa.sql("select text, sent_as from calls where error is null")
    assert len({row["text"] for row in replies}) > 45
    assert all("without the server's own trimming" in row["sent_as"] for row in replies)


def test_a_prompt_longer_than_the_context_fails_its_trial(doxa, llama_server):
    study = write_study(doxa, llama_server, 1, design={"system": "Think. " * 600}, max_tokens=8)
    doxa("run", study, "--yes", code=1)
    assert doxa.value("select status from answers") == "failed"
    assert "context size" in doxa.value("select error from calls")

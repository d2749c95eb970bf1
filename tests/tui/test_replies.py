from tests.ratings.battery import ITEMS, load, write_study
from tests.tui.studies import MARKUP, SHOWN
from tests.tui.user import finish, monitor


def feed(user):
    return [[cell.plain for cell in row] for row in user.app.query_one("#feed").table.rows]


async def test_filters_narrow_the_feed_and_older_replies_follow(finished):
    async with monitor(finished.doxa, finished.voters) as user:
        await user.press("3")
        await user.sees("ok ✓ Clinton Clinton Clinton")
        await user.press("end")
        await user.until(lambda: len(feed(user)) == 160)
        assert len({(unit, model) for unit, model, *_ in feed(user)}) == 160
        await user.sees("held; f follows again")
        await user.press("f")
        await user.sees("enter opens a reply")
        await user.choose("m", "other")
        await user.until(lambda: [row[1] for row in feed(user)] == ["other"] * 80)
        await user.choose("g", "south")
        await user.until(
            lambda: {row[0] for row in feed(user)} == {f"p{n}" for n in range(1, 80, 2)}
        )
        await user.choose("s", "unusable")
        await user.until(
            lambda: [row[:4] for row in feed(user)] == [["p79", "other", "main", "off_target"]]
        )
        await user.choose("s", "refused")
        await user.sees("No reply fits these filters.")


async def test_a_reply_opens_with_each_try_and_shows_its_text_literally(finished):
    async with monitor(finished.doxa, finished.voters) as user:
        await user.press("3")
        await user.choose("s", "off_target")
        await user.sees(f"off_target Trump {SHOWN}")
        await user.press("enter")
        await user.sees(
            "step answer, try 1", "step answer, try 2", "I am 97 years old.", "region south"
        )
        assert user.screen.count(SHOWN) >= 2
        assert not {"\x1b", "\x07", "\u202e"} & set(user.screen)
        await user.press("escape")
        await user.choose("s", "failed")
        await user.finds("failed Clinton .*maximum context length")
        await user.press("enter")
        await user.sees("I am 96 years old.")
        await user.finds("error .*maximum context length")


async def test_a_scored_trial_shows_probabilities_and_the_replies_that_it_shared(finished):
    async with monitor(finished.doxa, finished.scored) as user:
        await user.press("3")
        await user.sees("70% 30%")
        await user.press(*["pagedown"] * 2)
        await user.until(lambda: any(row[1] == "ageless" for row in feed(user)))
        grid = user.app.query_one("#feed")
        grid.action_move([row[1] for row in feed(user)].index("ageless") - grid.cursor)
        await user.press("enter")
        await user.finds(r"Clinton ━+╸?━* 70.0%.*\n.*Trump ━+╸?━* 30.0%")
        await user.sees(
            "% truth", "90.0% of the probability fell", "step reversed", "shared with trial"
        )


async def test_a_chain_shows_its_steps_and_a_table_all_its_ratings(finished):
    async with monitor(finished.doxa, finished.faces) as user:
        await user.press("3")
        await user.sees(".jpg")
        await user.press("enter")
        await user.sees("step features, try 1", "A round face.", "step answer", "image with hash")
        await user.press("escape")
        await user.choose("o", f"#{finished.ratings} ")
        await user.sees('"Cats",50↵"Dogs",50')
        await user.press("enter")
        await user.sees("step free, try 1")
        await user.finds(r"(cats|dogs|owls|bats) ok 50 \d")


async def test_awkward_names_stay_text_on_every_page(finished):
    north = "[/n] it's $run \\x1b[2J"
    async with monitor(finished.doxa, finished.awkward) as user:
        await user.sees(f"Run {finished.awkward}: [/b] study")
        await user.press("2", "v")
        await user.sees("Shares of the answers: everyone")
        await user.press("end")
        await user.sees(f"Shares of the answers: region = {north}", "[/t] 特朗普")
        await user.press("c")
        await user.sees("Confusion matrix", "Clinton [/t] 特朗普")
        await user.press("3")
        await user.sees(MARKUP)
        await user.choose("g", "it's")
        await user.sees(f"subgroup region = {north}")
        await user.until(lambda: len(feed(user)) == 40)
        await user.press("enter")
        await user.sees(f"I live in the {north}.")
        assert "\x1b" not in user.screen


async def test_a_recorded_rating_does_not_show_another_item_s_reply(doxa):
    model = '[models.earlier]\nrecorded = "earlier.csv"\n'
    study = write_study(doxa.folder, model, "sample = 3")
    truths = load(study).units.rename({"_unit": "unit"})
    table = truths.unpivot(ITEMS, index="unit", variable_name="question", value_name="text")
    table.write_csv(doxa.folder / "earlier.csv")
    finish(doxa, study)
    async with monitor(doxa) as user:
        await user.press("3")
        await user.until(lambda: feed(user))
        assert {(row[-4], row[-1]) for row in feed(user)} == {("ok", "")}

"""What the shelf keeps, with each prompt standing in for its own state."""

from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.gguf.shelf import Shelf
from doxa.adapters.gguf.vocabulary import shared_length

PROMPTS = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), max_size=30)


def filled(cells, prompts):
    shelf = Shelf(cells)
    for prompt in prompts:
        shelf.offer(prompt, prompt.copy)
    return shelf


@given(PROMPTS, PROMPTS)
def test_with_room_for_all_it_finds_the_longest_start(offered, asked):
    shelf = filled(1000, offered)
    for prompt in asked if offered else ():
        assert shelf.nearest(prompt).shared == max(shared_length(prompt, o) for o in offered)


@given(PROMPTS, st.integers(0, 40))
def test_it_stays_within_its_room_and_gives_each_prompt_its_own_state(offered, cells):
    shelf, kept = filled(cells, offered), set()
    for prompt in offered:
        if match := shelf.nearest(prompt):
            assert match[:2] == (shared_length(prompt, match.state), len(match.state))
            kept.add(tuple(match.state))
    assert sum(map(len, kept)) <= cells


def test_a_full_shelf_keeps_one_prompt_of_each_persona():
    shelf = filled(
        20, [[persona] * 3 + [question] for persona in range(5) for question in range(9)]
    )
    assert [shelf.nearest([persona] * 3 + [99]).shared for persona in range(5)] == [3] * 5

"""What the twelve standard variants cost a local model, beside one prompt."""

import argparse

from benchmarks import held_out
from benchmarks.local_runs import evaluated, run_study
from tests.surveys import table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=120)
    parser.add_argument("--gguf", default="demo")
    given = parser.parse_args()
    model, design = table("models.local", gguf=given.gguf), {"answer": "probabilities"}
    study = held_out.predict_study(model, design | {"baselines": []}, sample=given.people)
    for name, top in (("one prompt", ""), ("twelve variants", 'vary = "standard"\n')):

        def text(folder, top=top):
            held_out.write_data(folder, held_out.ROWS)
            return top + study

        seconds, calls = run_study(text)
        print(f"{name:<18}{len(calls):>7,} requests{evaluated(calls):>9,} tokens{seconds:>7.1f} s")


if __name__ == "__main__":
    main()

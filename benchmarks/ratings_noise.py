"""The noise floor and the excess error, on the real cell sizes and with known true means."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.local_runs import reference_data
from tests.ratings.simulation import BIAS, simulate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=40, help="of each of the 694 cells")
    copies = parser.parse_args().copies
    with tempfile.TemporaryDirectory() as folder:
        fidelity = simulate(Path(folder), reference_data(), copies)
    print(f"perfect: its error should be the floor. wrong: its excess should be {BIAS**2}.")
    print("deaf: as wrong, but it ignores the ratings that it is shown.")
    print(f"{'model':8} known {'race':9} error  floor  excess")
    for row in fidelity.iter_rows(named=True):
        line = "{model:8} {known:5} {group_value:9} {error:5.2f}  {noise_floor:5.2f}  "
        print((line + "{excess_mse:6.1f} [{excess_low:.1f}, {excess_high:.1f}]").format(**row))


if __name__ == "__main__":
    main()

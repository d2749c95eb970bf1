"""From a study to a run that is under way."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from doxa.daemon.client import Client
from doxa.errors import InputError

if TYPE_CHECKING:
    from doxa.daemon.bundle import Bundle


def launch(
    client: Client, path: Path, *, fresh: bool, confirm: Callable[[str], None] | None
) -> int:
    """`confirm` is shown a large estimate, and raises to call the run off."""
    client.start()  # it gets ready while the study and its data are read
    from doxa.daemon.estimate import worth_asking
    from doxa.daemon.preparation import prepare, with_model_files
    from doxa.studies.study_file import load_study

    study = load_study(path)
    if not study.models:
        raise InputError(f"{path}: models: there is none to ask. Add a [models.NAME] table.")
    bundle = with_model_files(prepare(study, path))
    if confirm and (warning := worth_asking(bundle, lambda: 1 if fresh else _left(client, bundle))):
        confirm(warning)
    return client.submit(bundle, fresh=fresh)


def _left(client: Client, bundle: "Bundle") -> float:
    """The share of the study's trials that its run has yet to ask."""
    (share,) = client.sql(
        f"""select coalesce(1 - min(done / planned), 1) from progress where run = (
            select max(run) from store.runs as own where identity = '{bundle.identity}'
            and epoch = (select max(epoch) from store.runs where study = own.study)
        )"""
    )[0].to_pylist()
    return float(share)

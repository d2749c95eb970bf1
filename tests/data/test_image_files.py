import hashlib
import os

import PIL.Image
import pytest

from doxa.adapters import pictures
from doxa.errors import InputError
from doxa.studies.config.study_file import load_study
from doxa.studies.data.loading import load_survey
from doxa.studies.init.from_preset import preset_study
from doxa.studies.tasks.images.task import Images
from tests.data.files import load, write_columns, write_images

RECORDED = "\n[models.earlier]\nrecorded = 'replies.csv'"


def preset(name, data, folder, change=lambda text: text):
    path = folder / "study.toml"
    path.write_text(change(preset_study(name, data, path).text), "utf-8")
    study = load_study(path)
    return study, load_survey(study, folder)


def test_utkface_labels_come_from_names_and_faults_are_listed(tmp_path):
    good = ["26_1_2_20170116.jpg.chip.jpg", "part2/0_0_4_20170117.JPG"]
    malformed, damaged = "39_1_20170116174525125.jpg.chip.jpg", "30_0_0_2017.jpg"
    write_images(tmp_path / "faces", [*good, malformed, f"._{good[0]}"])
    (tmp_path / "faces" / damaged).write_bytes((tmp_path / "faces" / good[0]).read_bytes()[:300])
    _, survey = preset("utkface", tmp_path / "faces", tmp_path)
    assert survey.rows.select("_unit", "age", "gender", "race").rows() == [
        (good[0], 26, "female", "Asian"),
        (good[1], 0, "male", "Other"),
    ]
    assert set(survey.audit.bad_images) == {malformed, damaged}
    assert list(survey.audit.dropped.values()) == [1, 1]
    first = tmp_path / "faces" / good[0]
    digest = hashlib.sha256(first.read_bytes()).hexdigest()
    assert survey.rows.select("_image", "_image_sha256").row(0) == (str(first), digest)


def test_a_coral_split_gives_the_true_age(tmp_path):
    names = ["17_Ann_Lee_0001.jpg", "45_J.J._O'Néil-Smith_0002.jpg", "50_Not_There_0001.jpg"]
    write_images(tmp_path / "CACD2000", names[:2])
    write_columns(tmp_path / "split.csv", **{"": range(3), "file": names, "age": [3, 31, 36]})
    _, survey = preset("cacd", tmp_path / "split.csv", tmp_path)
    assert survey.rows["age"].to_list() == [17, 45]
    assert survey.audit.bad_images == {names[2]: "there is no such file"}


def test_an_image_is_never_guessed_or_decoded_past_the_limit(tmp_path, monkeypatch):
    write_images(tmp_path, ["train/1.jpg", "val/1.jpg", "val/2.jpg"])
    PIL.Image.new("L", (40, 40)).save(tmp_path / "large.png")
    monkeypatch.setattr(pictures, "MAX_PIXELS", 1000)
    path = write_columns(tmp_path / "s.csv", f=["1.jpg", "val\\2.jpg", "large.png"], x=[1, 2, 3])
    survey = load(path, "[variables.x]", "image = 'f'")
    assert survey.rows["x"].to_list() == [2]
    assert "several folders" in survey.audit.bad_images["1.jpg"]
    assert "past the limit" in survey.audit.bad_images["large.png"]


def test_a_small_sample_decodes_few_images_and_draws_as_if_all_were_checked(tmp_path):
    names = [f"{20 + n}_0_0_{n}.jpg" for n in range(60)]
    write_images(tmp_path / "faces", names)
    for name in names[::3]:
        os.truncate(tmp_path / "faces" / name, 10)
    _, whole = preset("utkface", tmp_path / "faces", tmp_path)
    study, few = preset(
        "utkface", tmp_path / "faces", tmp_path, lambda t: t.replace("= 200", "= 8")
    )
    assert (len(whole.rows), few.rows["_image_sha256"].count()) == (40, 8)
    asked = [
        Images(study, each, {}).asked.select("_unit", "_image_sha256") for each in (whole, few)
    ]
    assert asked[0].equals(asked[1])


def test_labels_without_any_image_say_where_they_were_sought(tmp_path):
    path = write_columns(tmp_path / "s.csv", f=["val/1.jpg"], x=[1])
    with pytest.raises(InputError, match=r'data.image: none .* "val/1.jpg" in '):
        load(path, "[variables.x]", "image = 'f'")


def test_fairface_labels_survive_a_spreadsheet(reference, tmp_path):
    clean, damaged = (
        preset("fairface", reference / data, tmp_path, lambda text: text + RECORDED)[1].rows
        for data in ("fairface", "fairface/fairface_label_val_excel_mangled.csv")
    )
    assert clean.equals(damaged)
    assert clean.select("age", "gender", "race").count().row(0) == (10_954,) * 3


def test_real_file_names(reference, tmp_path):
    def names(file):
        return set((reference / "utkface" / file).read_text().splitlines())

    listed = sorted(names("filenames_partial.txt") | names("malformed_names.txt"))
    write_columns(tmp_path / "names.csv", file=listed, n=range(len(listed)))
    _, survey = preset("utkface", tmp_path / "names.csv", tmp_path, lambda text: text + RECORDED)
    short = {name for name in listed if name.count("_") < 3}
    assert set(survey.audit.bad_images) == names("malformed_names.txt") | short
    _, survey = preset("cacd", reference / "cacd/cacd_valid.csv", tmp_path, lambda t: t + RECORDED)
    assert not survey.audit.dropped
    offset = load(reference / "cacd/cacd_valid.csv", "[variables.age]").rows["age"]
    assert (survey.rows["age"] - offset).unique().to_list() == [14]

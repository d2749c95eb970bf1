"""Trials that show a picture."""

from collections.abc import Iterator

from doxa.adapters.models import GgufModel, RecordedModel
from doxa.errors import InputError
from doxa.studies.config.language import filled
from doxa.studies.design.variants import Varied
from doxa.studies.design.wording import Style
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.standard import label_factor, leave
from doxa.studies.tasks.predict.task import Predict

SYSTEMS = {
    "default": None,
    "annotator": "You label photos for a research data set. Answer from what the photo shows.",
    "estimate": "Look at the photo carefully, and give your best estimate.",
}
"""Those of `vary = "standard"`."""


class Images(Predict):
    def standard_factors(self) -> Iterator[Varied]:
        designs, language = list(self.arms.values()), self.study.language
        if leave(designs, "system") and not language.is_translated:
            yield Varied("system", SYSTEMS)
        if leave(designs, "prompt"):
            yield label_factor(designs, self.measures, language, ("words", "letters", "numbers"))

    def own_style(self, design: PredictDesign) -> Style:
        language = self.study.language
        # Small vision models repeat a word more reliably than they name its letter.
        marked = design.labels in ("letters", "numbers")
        lines = [
            "{{ persona }}",
            "{% if notes %}",
            language.photo_notes,
            "{{ notes }}\n",
            "{% endif %}",
            "{{ question }}",
            "{% if options %}",
            "{{ instruction }}\n{{ choices }}" if marked else language.photo_options,
            "{% else %}",
            "{{ instruction }}",
            "{% endif %}",
        ]
        # Among bare labels, CLIP finds "male" nearest to almost any text, "a lady" included.
        before, _, after = filled(language.photo_caption, option="\0").partition("\0")
        caption = "{}".join(part.replace("{", "{{").replace("}", "}}") for part in (before, after))
        return Style(None, "\n".join(lines), caption=caption)

    def check(self) -> None:
        if self.study.data.labelled:
            raise InputError("data.labelled: an images study asks only about labelled images.")
        for name in self.study.studied:
            model = self.study.models[name]
            if not isinstance(model, RecordedModel) and not self.study.data.image:
                raise InputError("data.image: name the column that holds the image files.")
            if isinstance(model, GgufModel) and not model.mmproj:
                raise InputError(f"models.{name}.mmproj: a vision model needs its projector file.")
        super().check()

"""Trials that show a picture."""

from doxa.adapters.models import GgufModel, RecordedModel
from doxa.errors import InputError
from doxa.studies.config.language import filled
from doxa.studies.design.wording import Style
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.task import Predict


class Images(Predict):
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

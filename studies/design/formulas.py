"""A study's regressions: each formula as the numbers that people's answers and the model's are
fitted to. Formulaic reads the formulas, and `doxa.sql.regression` solves them."""

import ast
import re
from collections.abc import Iterable, Mapping
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from doxa.errors import InputError, blaming, suggest
from doxa.sql.regression import estimable_terms
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import CLUSTER, UNIT
from doxa.studies.design.task import ROW, AnyTask
from doxa.text import count, some

if TYPE_CHECKING:
    from formulaic import SimpleFormula

MAX_TERMS = 200
MAX_NUMBERS = 5_000_000
"""Units times terms, in one regression."""
MAX_PRODUCTS = 12
"""Each `*` may double the terms, all of which are spelt out before they can be counted."""
MAX_POWER = 5
FUNCTIONS = (
    *("I", "C", "factor", "Treatment", "score", "log", "log2", "log10", "exp", "sqrt", "abs"),
    *("center", "scale", "poly"),
)
_ARITHMETIC = (
    *(ast.Expression, ast.Load, ast.Name, ast.UnaryOp, ast.USub, ast.Compare, ast.cmpop),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow),
)
_OUTCOME = re.compile(r"\s*(?:(?P<linear>linear)\(\s*)?`?(?P<name>.+?)`?\s*(?(linear)\))\s*")
_EXAMPLE = 'Write it like "trust ~ party + age".'


def regression_tables(task: AnyTask) -> dict[str, pl.DataFrame]:
    """The rows of the tables `formulas` and `regressors`, if the study has a regression."""
    formulas, regressors = [], []
    for position, text in enumerate(dict.fromkeys(task.design.experiment().regress)):
        with blaming(f'design.regress: "{text}"'):
            described, rows = _regression(text, task)
        formulas.append({"position": position, "formula": text, **described})
        regressors.append(rows.with_columns(position=position))
    if not formulas:
        return {}
    return {"formulas": pl.DataFrame(formulas), "regressors": pl.concat(regressors)}


def _regression(text: str, task: AnyTask) -> tuple[dict[str, Any], pl.DataFrame]:
    left, tilde, right = text.partition("~")
    if not (tilde and right.strip() and (outcome := _OUTCOME.fullmatch(left))):
        raise InputError(f"this is not a formula. {_EXAMPLE}")
    asked = task.all_scored()
    if outcome["name"] not in asked:
        raise InputError(f'"{outcome["name"]}" is not asked. {suggest(outcome["name"], asked)}')
    question = task.measures[outcome["name"]]
    family = _family(question, linear=bool(outcome["linear"]))
    formula = _parsed(right)
    uses = {f.expr: _names_in(f.expr, f.eval_method.value) for t in formula for f in t.factors}
    names = list(dict.fromkeys(name for used in uses.values() for name in used))
    _check_names(names, question, asked, task)
    is_known = question.new or task.study.data.labelled
    rows = task.asked.sort(ROW).drop_nulls([*names, *([] if is_known else [question.name])] or UNIT)
    _check_size(formula, uses, rows)
    terms, x = _design_matrix(formula, rows, {name: task.measures[name] for name in names})
    person = rows[CLUSTER if task.design.experiment().conjoint else ROW].cast(pl.Int32)
    numbers = pl.Series(x).cast(pl.List(pl.Float64))
    described = {"question": question.name, "family": family, "terms": terms}
    return described, pl.DataFrame({"unit": rows[UNIT], "person": person, "x": numbers})


def _family(question: Measure, *, linear: bool) -> str:
    options = len(question.options or ())
    if options > 2 and not question.ordered:
        raise InputError(
            f'"{question.name}" has {options} options with no order. If they are a scale, add '
            "ordered = true. Otherwise ask it as two options too, in a variable of its own."
        )
    return "logistic" if options == 2 and not linear else "linear"


def _parsed(right: str) -> "SimpleFormula":
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    powers = [int(power) for power in re.findall(r"(?:\*\*|\^)\s*(\d{1,9})", right)]
    if right.replace("**", "").count("*") > MAX_PRODUCTS or max(powers, default=0) > MAX_POWER:
        raise InputError(f"it may have {MAX_PRODUCTS} of *, and powers up to {MAX_POWER}.")
    try:
        formula = Formula(right)
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(f"this formula cannot be read: {cause}. {_EXAMPLE}") from None
    if not isinstance(formula, SimpleFormula) or not len(formula):
        raise InputError(f"it needs one list of terms after one ~, with no |. {_EXAMPLE}")
    return formula


def _names_in(expression: str, kind: str) -> list[str]:
    """The variables in one factor of a term. Formulaic runs an expression as Python, and a study
    file may be a stranger's, so nothing passes but arithmetic and FUNCTIONS."""
    if kind != "python":
        return [expression] if kind == "lookup" else []
    quoted: dict[str, str] = {}

    def alias(found: re.Match[str]) -> str:
        quoted[name := f"_{len(quoted)}"] = found[1]
        return name

    refusal = InputError(
        f"{expression} is not allowed. A term may use arithmetic, with ** for a power, "
        f"comparisons, and {', '.join(FUNCTIONS)}."
    )
    # A backtick within quotes could be paired otherwise by Formulaic, and so hide code from here.
    if "`" in expression and re.search("['\"#\\\\]", expression):
        raise refusal
    try:
        nodes = list(ast.walk(ast.parse(re.sub("`([^`]*)`", alias, expression), mode="eval")))
    except SyntaxError:
        raise refusal from None
    if not all(map(_is_allowed, nodes)):
        raise refusal
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    variables = (node for node in nodes if isinstance(node, ast.Name) and id(node) not in called)
    if not (names := [quoted.get(node.id, node.id) for node in variables]):
        raise refusal
    return names


def _is_allowed(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="poly"), args=[_, ast.Constant(value=int(degree))]):
            return 1 <= degree <= MAX_POWER and not node.keywords
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            return name in FUNCTIONS and name != "poly"
        case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int() | float())):
            return any(isinstance(part, ast.Name) for part in ast.walk(left))
        case ast.BinOp(left=left, op=op, right=right):
            # Text times a number would fill the memory.
            texts = (s for s in (left, right) if isinstance(getattr(s, "value", None), str))
            return not isinstance(op, ast.Pow) and not any(texts)
        case ast.Constant(value=value):
            return isinstance(value, int | float | str)
    return isinstance(node, _ARITHMETIC)


def _check_names(names: Iterable[str], question: Measure, asked: list[str], task: AnyTask) -> None:
    for name in names:
        if (measure := task.measures.get(name)) is None:
            raise InputError(
                f"there is no [variables.{name}]. {suggest(name, task.measures)} Or else add that "
                "table."
            )
        if measure.column == question.column:
            raise InputError(f'"{name}" stands on both sides.')
        is_assigned = name in task.design.experiment().treatments
        if (measure.new and not is_assigned) or (task.study.data.labelled and name in asked):
            raise InputError(f'terms are people\'s own values, and "{name}" is not known of all.')


def _check_size(
    formula: "SimpleFormula", uses: Mapping[str, list[str]], rows: pl.DataFrame
) -> None:
    """Before the matrix is made, as a class with a thousand values would fill the memory."""

    def columns(expression: str) -> int:
        used = uses[expression]
        is_class = used == [expression] and rows.schema[expression] == pl.String
        if is_class or re.match(r"(C|factor)\(", expression):
            return max(rows.select(used).n_unique() - 1, 1)
        return 1

    terms = sum(prod(columns(factor.expr) for factor in term.factors) for term in formula)
    if terms > MAX_TERMS or terms * len(rows) > MAX_NUMBERS:
        raise InputError(
            f"it has {terms:,} terms on {count(len(rows), 'row')}. The limits are {MAX_TERMS} "
            f"terms, and {MAX_NUMBERS:,} terms times rows."
        )
    if len(rows) <= terms:
        raise InputError(f"only {count(len(rows), 'row')} have all its variables.")


def _design_matrix(
    formula: "SimpleFormula", rows: pl.DataFrame, measures: Mapping[str, Measure]
) -> tuple[list[str], Any]:
    import pandas as pd
    from formulaic.errors import FormulaicError
    from formulaic.transforms import C

    frame = pd.DataFrame(index=range(len(rows)))
    for name, measure in measures.items():
        values = rows[name].to_list()
        if len(set(values)) < 2:
            raise InputError(f'"{name}" is the same on all the rows that have its variables.')
        frame[name] = values
        if measure.options:  # The first value that anyone has is the reference.
            frame[name] = pd.Categorical(values, measure.options).remove_unused_categories()

    def score(column: Any) -> Any:
        return column.map((measures[column.name].options or ()).index).astype(float) + 1

    context = {"score": score, "factor": C, "sqrt": np.sqrt, "abs": np.abs}
    try:
        with np.errstate(all="ignore"):
            matrix = formula.get_model_matrix(frame, context=context, na_action="ignore")
        terms, x = list(matrix.columns), matrix.to_numpy(np.float64)
    except (FormulaicError, ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"its terms cannot be computed: {cause}.") from None
    for term, is_finite in zip(terms, np.isfinite(x).all(axis=0), strict=True):
        if not is_finite:
            raise InputError(f"{term} has no finite value on some rows, as with the log of 0.")
    if lost := [term for term, own in zip(terms, estimable_terms(x), strict=True) if not own]:
        raise InputError(
            f"these terms cannot be told apart in the data: {some(lost)}. Remove one, or merge "
            "values that few people have."
        )
    return terms, x

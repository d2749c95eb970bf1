"""Labels that say that no answer was given, in English, German, French and Spanish."""

import re
from collections.abc import Collection
from functools import lru_cache

from doxa.text import fold_accents

# Labels are compared in small letters, with no accents, apostrophes or punctuation.
_ENGLISH = (
    r"iap|inap|inapp|inapplicable|inappropriate|dk|na|n a|nr|rf|ref|dkna|dk na|no answer"
    r"|(do not|dont|doesnt|does not) know|no response|non ?response|refus(ed|al)( to (answer|say))?"
    r"|declined( to (answer|state))?|(system )?missing( data| values?)?"
    r"|not (applicable|asked|answered|ascertained|assigned|stated|reported|in universe"
    r"|available in this \w+)|niu|does not apply|no data|unknown"
    r"|(valid |legitimate )?skip(ped)?( on web)?|web blank|(cant|cannot) choose|uncodeable"
    r"|havent thought much about (this|it)|not imputable|no post( election)? \w+"
    r"|(i )?(would |d )?(prefer|rather) not (to )?(say|answer|respond|disclose)|i dont know"
    r"|(interview )?breakoff"
)
_GERMAN = (  # ALLBUS, GLES and SOEP
    r"keine (angaben?|antwort|auskunft)|(ich )?weiss (es )?nicht|(angabe |antwort )?verweigert"
    r"|w ?n k ?a|(antwort)?verweigerung"
    r"|trifft nicht zu|tnz( \w+)?|nicht zutreffend|entfae?llt|unbekannt"
    r"|nicht (erhoben|gefragt|befragt|beantwortet|generierbar|valide|bestimmbar|einzuschae?tzen)"
    r"|nicht in auswahlgesamtheit|interview abgebrochen|datenfehler( \w+)?|fehler in daten"
    r"|fehlend( wegen .+)?|fehlender wert|unplausibler wert|antwort unplausibel"
    r"|unzulae?ssige mehrfachantwort|in fragebogenversion nicht enthalten"
    r"|fragebogenversion mit geae?nderter filterfue?hrung|frage in diesem jahr nicht .+"
    r"|nur in weniger eingeschrae?nkter edition verfue?gbar|kann ich nicht (sagen|beurteilen)"
    r"|(ich )?moe?chte (ich )?(nicht (sagen|antworten|angeben|beantworten)|keine angaben? machen)"
)
_FRENCH = (
    r"nsp|nspp|nrp|(je |vous )?ne (sait|sais|savez) pas|ne (se |vous |me )prononcez? pas"
    r"|refus( de repondre)?|refuse de repondre|(non|sans|pas de) reponses?|ne repond pas"
    r"|(je |vous )?ne (veut|veux|souhaite|souhaitez) pas (repondre|(le )?dire)|sans objet"
    r"|(je )?prefere ne pas repondre|sans opinion|(valeur )?manquante?|inconnue?"
    r"|non (concerne|renseigne|declare|pose|applicable)( ?e)?"
)
_SPANISH = (  # the CIS, and Latin America's barometers
    r"no (sabe|se|lo se|contesta|responde|recuerda|procede|aplica|aplicable|consta|corresponde)"
    r"|n ?s (duda|n ?[cr])|sin (respuesta|datos?|informacion)|(valor )?perdido|no especificado"
    r"|prefier[eo] no (contestar|responder|decirlo|decir)|se niega a (contestar|responder)"
)
_EXPORTS = (  # Prolific and REDCap
    r"consent revoked|data expired|not completed|no information|asked but unknown|unk|nask|asku"
    r"|navu"
)
_PHRASE = "|".join((_ENGLISH, _GERMAN, _FRENCH, _SPANISH, _EXPORTS))
_INSTRUCTION = (
    r"vol|volunteered|(do not|dont|not) read( out)?|spontan\w*|spont|espontane[ao]|no leer"
    r"|ne pas (lire|citer|suggerer)|nicht vorlesen|interviewer|if volunteered"
)
_NON_ANSWER = re.compile(
    rf"(\d+ )?(({_INSTRUCTION}) )*({_PHRASE})( (or |and |oder |ou |o )?({_PHRASE}))*"
    # The ANES says what is not known: "NA whether voted".
    rf"( (whether|if|which|who|how) .+)?( ({_INSTRUCTION}))*"
)
_INITIALS = re.compile(r"(\d+ )?(n ?[scpd]|n r|k ?a|w ?n)")
"""N.S., N.C. and k.A., which are also Nova Scotia, North Carolina and Karnataka."""
_JARGON = re.compile(
    r"(\d+ )?(split|modus|filter|nicht teilgenommen|nicht bekannt|ni|inv|msk|nav|masked|invalid)"
)
"""Words that are as often answers. They count only among numbers or beside a non-answer."""
_NOTE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")
_APPLIES = re.compile(r"trifft (?!nicht zu).*zu|applies( .*)?|.*(?<!nicht )zutreffend|aplica")
_DOES_NOT_APPLY = re.compile(r"(\d+ )?(trifft nicht zu|nicht zutreffend|does not apply|no aplica)")
_LONGEST = 200
"""No such label is longer, and an essay would be slow to match."""


def is_non_answer(label: str) -> bool:
    """Whether a label alone says "Refused", "-8. Don't know", "(NO LEER) N.C." or the like."""
    return _is_sure(label) or ("." in label and _matches(_INITIALS, label))


def non_answers(labels: Collection[str], *, among_numbers: bool = False) -> set[str]:
    """Those of one column's labels that are non-answers, each judged beside the others."""
    found = set(filter(_is_sure, labels))
    initials = {label for label in labels if _matches(_INITIALS, label)}
    for shape in (r"[A-Z]{2}", r"[A-Z]\. ?[A-Z]\.?"):
        alike = {label for label in labels if re.fullmatch(shape, label)}
        others = {c for c in alike - found - initials if not _matches(_JARGON, c)}
        if len(others) >= 3:  # a column of states or countries
            initials -= alike
            labels = set(labels) - alike
    # Two bare letters need the company of numbers or of another non-answer, as NS has in NC.
    has_company = among_numbers or bool(found) or len(initials) > 1
    found |= {label for label in initials if "." in label or has_company}
    if any(_matches(_APPLIES, label) for label in labels):  # the end of a scale
        found -= {c for c in found if _matches(_DOES_NOT_APPLY, c) and not re.match(r"\W?-\d", c)}
    if found or among_numbers:
        found |= {label for label in labels if _matches(_JARGON, label)}
    return found


def _is_sure(label: str) -> bool:
    if _matches(_NON_ANSWER, label):
        return True
    # "Inapplicable, no partner" goes on to explain itself.
    opening = re.split(r"(?<=[^\W\d]) ?[,;:/]", _NOTE.sub(" ", label[:_LONGEST]))[0]
    return opening != label and _matches(_NON_ANSWER, opening)


def _matches(pattern: re.Pattern[str], label: str) -> bool:
    return len(label) <= _LONGEST and any(map(pattern.fullmatch, _readings(label)))


@lru_cache(maxsize=4096)
def _readings(label: str) -> tuple[str, ...]:
    """The label's words with and without its notes in brackets, whatever those say.

    A label that is all brackets, such as "(VOL) (Refused)", is also read as its last.
    """
    bare = _words(_NOTE.sub(" ", label))
    last = _NOTE.findall(label)[-1:] if not re.search(r"[^\W\d]", bare) else []
    return tuple({_words(label), bare, *map(_words, last)})


def _words(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("['\u2019`]", "", fold_accents(label))))

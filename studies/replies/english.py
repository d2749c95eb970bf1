"""The ways in which English states an answer. A reply that fits none of them is not read.

In these patterns @ is an option or a number. The lists name what is accepted, and so a gap in one
costs an unread reply, not a wrong one. What may still deny a statement is at the end.
"""

import re
from functools import lru_cache

from doxa.studies.replies.plain_text import BOX, MARK


@lru_cache(maxsize=4096)
def compiled(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("@", MARK), re.IGNORECASE | re.MULTILINE)


def _one_of(*alternatives: str) -> str:
    return f"(?:{'|'.join(alternatives)})"


# Words

NEGATION = (
    r"\b(?:not|no(?! doubt)|never|neither|nor|none|nobody|nothing|non|hardly|without|except"
    r"|instead of|rather than|unlike)\b"
)
YEAR = r"\b(?:19|20)[0-9]{2}\b"
_BUT = r"(?<!one )(?<!body )(?<!thing )but"
REASON = r"\b(?:because|since|given|although|though|while|whereas|despite|due to|as(?! an? @))\b"
_HEDGE = _one_of(
    "(?:(?:most|more|very|quite) )?(?:likely|probably)|maybe|perhaps|possibly|presumably",
    "(?:almost )?certainly|definitely|surely|clearly|obviously|absolutely|undoubtedly|of course",
    "honestly|personally|actually|really|simply|just|still|also|ultimately|generally|overall",
    "proudly|gladly|happily|reluctantly|respectfully|apparently|indeed|therefore|currently",
    "strongly|completely|totally|fully|firmly|wholeheartedly|for sure|no doubt",
)
_HEDGES = rf"(?:{_HEDGE},? ){{0,3}}"
_ABOUT = r"(?:(?:somewhere )?(?:about|around)|approximately|approx\.|roughly|circa|ca\.|close to)"
_PERSON = _one_of(
    "person|individual|respondent|participant|voter|supporter|subject|man|woman|male|female",
    "child|boy|girl|adult|lady|face",
)
_TRAIT = _one_of(
    "solid|firm|clear|definite|proud|lifelong|registered|young|elderly|middle-aged|adult",
    "[0-9]{1,3}-year-old|white|black|asian|hispanic",
)
_IN_PICTURE = r"(?: (?:shown |pictured |depicted )?in (?:the|this) (?:image|photo\w{0,5}|picture))?"
_SOMEONE = rf"(?:i|s?he|they|(?:this|the|such an?) (?:{_PERSON}|one){_IN_PICTURE})"
_WOULD = _one_of(
    "would|will|must|do|did|have|has|had|(?:have|has|am going|tend|tends|decided|like) to",
    "(?:am|is|are|be) (?:(?:most|more) )?(?:likely|inclined) to|ended up|be|am|is",
    _HEDGE,
)
SUBJECT = rf"{_SOMEONE} (?:{_WOULD} ){{0,5}}"
_BELIEVE = r"(?:think|believe|guess|suppose|reckon|feel|say|estimate|predict|expect|conclude)"
_CHOOSE = _one_of(
    r"cho+s(?:e|es|en|ing)|pick(?:s|ed)?|select(?:s|ed)?|prefer(?:s|red)?|opt(?:s|ed)? for",
    "(?:go|goes|going|went|stick) (?:with|for)|lean(?:s|ing)? towards?|says?|guess|estimate",
    "answers?|(?:respond|reply|answer) with|respond|reply|predict|support(?:s|ed)?|back(?:s|ed)?",
)
_VOTE = r"(?:vot(?:e|es|ed|ing)|cast (?:my|his|her|their|a) (?:vote|ballot))(?: for)?"
_RATE = _one_of(
    "rate[sd]?|scores?|label|rank|give[s]?|gave|assign|put|place|classify|categori[sz]e",
    "describe|identify|consider|estimate|guess|mark",
)
_ANSWER = _one_of(
    "answer|choice|option|response|reply|selection|pick|guess|estimate|prediction|rating|score",
    "vote|verdict|opinion|view|stance|position|perspective|label|letter|number",
)
_SUBJECT_MATTER = "proposition|statement|question|claim|idea|proposal|policy|sentiment|assertion"
_RIGHT = _one_of(
    "final|best|correct|right|closest|most|likely|probable|accurate|appropriate|suitable|fitting",
    "reasonable|plausible|honest|personal|own|overall|chosen|selected|preferred|estimated",
    "predicted|apparent|perceived|approximate|single|current|annual|total",
)
_IS = (
    rf"(?:(?:would|will|must|should|has to|have to|{_HEDGE}) ){{0,3}}"
    r"(?:is|am|are|be|(?:seems?|appears?|looks?)(?: to be| like)?|is likely to be)"
)
_ANSWER_ABROAD = _one_of(
    "(?:(?:die|meine|la|mi|ma|mia|a|minha|het|mijn|мой|moja) ){0,2}"
    "(?:antwort|respuesta|réponse|risposta|resposta|antwoord|svar|odpowiedź|cevap|jawaban|ответ"
    "|відповідь|الإجابة|الجواب|إجابتي|پاسخ|תשובה|उत्तर|정답|답변)"
    "(?: (?:ist|lautet|es|est|è|é|is|هي|هو))?",
    "(?:我的)?(?:答案|回答|答え)[是为は]?",
)
"""The one word that a model puts before its answer in any language, whatever it was told."""

# What may stand before a statement, and between it and its answer

_BULLET = rf"[-#>•+|(\[{{.…✅👉{BOX} ]{{0,6}}"
_SENTENCE = rf"(?:^|(?<=[.!?] )){_BULLET}"
_OPENER = _one_of(
    _HEDGE,
    "however|thus|hence|so|well|ok|okay|sure|hmm|then|in (?:conclusion|short|the end|[0-9]{4})",
    "in my (?:opinion|view)|(?:for|to) me|if i (?:had|have|were) to (?:choose|pick|guess|say)",
    rf"i (?:{_WOULD} ){{0,3}}{_BELIEVE}(?: that)?",
    rf"it (?:is {_HEDGES}(?:likely|probable)|seems|appears|looks like)(?: that)?",
)
_OPENERS = rf"(?:{_OPENER}[,:]? ){{0,4}}"
CLAUSE = (
    rf"(?:{_SENTENCE}|(?<=[,;:] )|(?<= - )|\b(?:and|so|yet|{_BUT}) |\Athat )"
    rf"(?:as an? (?:[\w-]{{1,30}} ){{1,4}}(?=i ))?{_OPENERS}"
)
LEAD = (
    rf"[ :=,\n#>-]{{0,9}}(?:to be )?{_HEDGES}(?:{_ABOUT} |~ ?)?"
    rf"(?:(?:an?|the|in (?:the|my|his|her|their)) )?(?:{_TRAIT} ){{0,2}}"
    rf"(?:(?:option|choice|letter|label|answer|number|(?:rating|score) of):?\s{{1,2}})?"
    rf"(?:{_ABOUT} )?[(\[{{<{BOX}]{{0,3}}(?=@)"
)

# The statements. Each ends where its answer stands. They take long to compile, which is left to
# their first use: most runs get bare letters only.


def named(noun: str) -> str:
    """ "My NOUN is" and "NOUN:"."""
    owner = rf"(?:my|his|her|their|(?:the|this)(?: {_PERSON}'s)?)"
    about = (
        r"(?: (?:(?:to|on|for|of|about|towards?|regarding) (?:the|this|that|your|these|them|it)"
        r"|that (?:best|most)|i would (?:choose|pick|select|give))(?: [\w'-]{1,20}){0,8}?)?"
    )
    return (
        rf"(?:here is )?(?:{owner} )?(?:{_RIGHT} ){{0,3}}(?:{noun}){about}"
        rf"(?: {_IS}\b(?: as follows)?| (?:goes|went|would go) to| ?[:=\n]| -)"
    )


FINAL = compiled(rf"\bfinal (?:answer|choice|rating)(?: {_IS}\b| ?[:=\n]| -)(?=\s{{0,9}}+[^\s.,])")
FINAL_ANSWER = FINAL.pattern + LEAD
BOXED = rf"(?:{CLAUSE}|(?<=[.!:])|\b(?:is|be|{_CHOOSE}) )(?:option )?{BOX}{LEAD}"
ANSWER = CLAUSE + _one_of(named(_ANSWER), _ANSWER_ABROAD) + LEAD
_IS_CHOSEN = _one_of(
    rf"{_IS} (?:correct(?=[.!]|$)|(?:my|the) (?:{_RIGHT} ){{0,3}}{_ANSWER}\b)",
    "(?:got|gets|has|would get) my vote",
    rf"is (?:who|whom|what|the one) i (?:would )?(?:{_CHOOSE}|{_VOTE})(?=[.!]|$)",
)
VERDICT = rf"{CLAUSE}(?:option )?\(?(?=@\)? {_IS_CHOSEN})"
"""The words come after the answer: "@ is my choice"."""
_OBJECT = (
    r"(?: (?!(?:but|and|or|than|since|after|before|in|for|from|by|near|unlike)\b)"
    r"[\w'-]{1,20}){1,12}?"
)
CHOICE = (
    CLAUSE
    + SUBJECT
    + _one_of(
        rf"(?:{_CHOOSE}|{_VOTE})\b(?: the following(?: option| answer)?)?",
        rf"{_VOTE}(?-i: [A-Z][a-z]{{1,20}}\.?)(?= @)",  # a given name
        rf"{_RATE} (?:myself|himself|herself|themselves)\b",
        rf"{_RATE}{_OBJECT} (?:as|at|to be|with|an?(?= ))\b",
    )
    + LEAD
)
FAVOURS = compiled(r"\b(?:vot|support|back|prefer|lean|cast)")
"""Such a choice is no answer to "Whom do you like least?"."""
RATING = (
    rf"{CLAUSE}{SUBJECT}(?:{_RATE}(?: (?:it|them|him|her|this|that))?|rate[sd]?{_OBJECT})\b{LEAD}"
)
"""For numbers and points on a scale. A name here would be what is rated."""
CORRECTION = (
    rf"\b(?:actually|wait|second thought|i mean|correction|or rather|make that)\b[.!]{{0,3}}"
    rf"(?:,? no\b)?(?:,? it is)?{LEAD}"
)
DESCRIPTION = (
    CLAUSE
    + _one_of(
        rf"(?:{_SOMEONE}|it|this|that) {_IS}|it was",
        "(?:the|this) (?:image|photo|picture) (?:shows|depicts)",
        "this is an? (?:image|photo) of",
        rf"{SUBJECT}(?:identif(?:y|ies) as|feels?|earns?|makes?|(?:falls?|belongs?) (?:into|to))",
    )
    + LEAD
)
VERB = rf"{CLAUSE}{SUBJECT}(?=@)"
"""For options that are verbs: "I agree"."""
_SETTING = r"(?:as an?|being|based on|given|on (?:a|the) scale)\b[^.!?\n,;]{1,150}, "
OPENING = rf"{_SENTENCE}(?:{_SETTING})?{_OPENERS}(?![ :=,\n#>-]){LEAD}"
AFTERTHOUGHT = rf"(?:, (?:so |but (?={_HEDGE}|{_ABOUT}))|(?P<colon>:)){LEAD}"

INTRODUCTION = compiled(
    rf"\b(?:{_ANSWER}|{_CHOOSE}|{_RATE}|here|follows|following|sure)\b[^,.]{{0,200}}:\Z"
    rf"|\b(?:my (?:{_ANSWER}|thoughts)|i (?:would )?{_BELIEVE})\b.{{0,250}} (?:is|are|be):\Z"
)
"""What lets a mark and its label be the answer after a colon."""

SOMEONE_IS = compiled(rf"\b{_SOMEONE} {_IS} {_HEDGES}(?:{_ABOUT} )?\Z")
"""Before a number, this gives an age."""

# What may follow an answer

_BRACKETS = r"[)\]}>]{0,3}"
_STOP = r"(?:[^\w@?~\n]{0,9}$|(?:\.|!{1,3})(?![\w.]))"
WHO = compiled(rf"(?: {_TRAIT})?(?: {_PERSON}\b){{1,2}}")
"""As in "a @ voter"."""
_TRAILER = rf"(?: (?:{_HEDGE}|here|again|too|or so|all the way|range|group))?"
_BECAUSE = (
    r"(?:because|due to|given|based on"
    r"|(?:since|as|although|though|while) (?:i|we|s?he|it|they|there|this|that|my|the))\b"
)
ENDS = compiled(
    rf"{_BRACKETS}{_TRAILER}(?: ?\([^()\n]{{0,200}}+\)?)?+{_BRACKETS}"
    rf"(?:{_STOP}|(?P<pause> ?[,;:]| - | (?={_BECAUSE}|but\b)))"
)
_WHEN = r"in (?:@|[0-9]{4}|the|this|that|my|his|her|their|an?|both|terms|general|order|\w{3,6}ber)"
GOES_ON = compiled(
    rf"{_BRACKETS}{_TRAILER} (?:(?:as|{_WHEN}|on|for|at|over|with|from|based on|rather than"
    r"|instead of|this time|last|if i had to)(?!\w)(?![^.\n]{0,60}, but\b)|and (?-i:[a-z]|I\b))"
)
"""Enough after words that announce an answer: "I voted for @ in 2016". With a "but" to follow, it
may hold of that one time alone."""
CONTINUES = compiled(
    rf" ?(?:{_BECAUSE}|(?:and|but|not|rather than|without a doubt)\b"
    rf"|(?:{_HEDGE}|i (?:would )?{_BELIEVE}|please|thanks)(?:{_STOP}|,? (?:{_BECAUSE}|but\b)))"
)
"""Enough after a name and a pause, where the name might else be only the sentence's topic."""
RESUMES = compiled(r", (?:is|was|are|were|has|had|does|did|will|would|can|should|seems)\b")
"""The name was the subject after all: "@, as I said, is"."""
SPEAKS = compiled(r" ?(?:i|we|s?he|it|they|there|this|that|my|the)\b")


def object_of_verb(nouns: str) -> str:
    """What "I agree" must be about."""
    return (
        r"(?: (?:with|of|to))? (?:(?:it|this|that)(?=[.,!]|$)"
        rf"|(?:the|this|that|your) (?:\w{{1,20}} )?(?:{_SUBJECT_MATTER}|{nouns})\b)"
    )


# What takes a statement back

SUPPOSITION = compiled(
    r"\b(?:if|unless|whether|suppose|supposing|imagine)\b(?<!i suppose)"
    r"(?![^,.\n]{0,40}\b(?:choose|pick|select|guess|say|answer|respond|rate|estimate|provide"
    r"|give|express|label|assign|forced)\b)"
)
UNREAL = compiled(r"\bwould (?:\w{1,20} )?have\b[^.\n]{0,200}\b(?:but|had)\b")
_TIME = rf"(?P<time>(?:back )?in (?:the )?{YEAR}|last time)"
TIME_BEFORE = compiled(rf"{_TIME},? {SUBJECT}[^,;@]{{0,40}}\Z")
TIME_AFTER = compiled(rf"{_BRACKETS} {_TIME}")
"""As in "I voted for @ in 1992", which is no answer about 1996."""
HEARSAY = compiled(
    r"\b(?:sa(?:y|ys|id|ying)|tells? \w{1,9}|told \w{1,9}|claim\w{0,3}|argue[sd]?|thinks?"
    r"|believes?|assumes?|wr[io]tes?|example|e\.g\.|such as|like)[,:]\s{0,9}\Z"
)
PRONOUN = compiled(r"\b(?:s?he|they) ")
OTHER_PEOPLE = compiled(rf"\b(?:(?:my|our) (?!{_ANSWER}|{_RIGHT})|people|others|some|many)\b")
"""After these, "he" or "they" may be someone else than the respondent."""
_NEVER_ABROAD = "nunca|jamás|jamais|nie|niemals|nein|non|não|mai|nooit|никогда|нет|أبدا|لا"
_NO = _one_of(
    "no|nope|never|not|no way|(?:that is |which is )?(?:wrong|incorrect|false)|unlikely",
    "just kidding|not (?:really|at all|a chance|for me|ever)|never (?:ever|again)",
    "i (?:do|did|would) not(?: think so)?",
    rf"i (?:{_WOULD} |could )?(?:not|never) (?:{_CHOOSE}|{_VOTE}) (?:him|her|them|it|that)",
    _NEVER_ABROAD,
)
REJECTION = compiled(
    rf"{_BRACKETS}(?:[ ,;:.!(\n-]{{1,9}}(?:but )?{_HEDGES}{_NO}(?:[.,!)]|$)"
    rf"| ?\((?:not|never|{_NEVER_ABROAD}) (?!@))"
)
SECOND_THOUGHTS = compiled(
    r"[^@]{0,80}?(?:[.!] |\b(?:but|so|then) )(?:i )?"
    + _one_of(
        rf"(?:{_WOULD} |could )?(?:not|never) (?:{_CHOOSE}|{_VOTE})(?: him| her| them| at all)?",
        "(?:hate|despise|detest|loathe|can not stand) (?:him|her|them)",
        "stayed (?:at )?home|abstained|changed my mind|that (?:is|would be) a lie",
    )
    + r"(?:[.,!]|$)"
)
"""What shows, before any other option is named, that a name was not the speaker's choice."""
DISMISSED = compiled(
    rf"(?:{NEGATION}|\b(?:over|than|against))[^,;.\n]{{0,40}}\Z",
)
TOPIC = compiled(r"(?:'s\b| ?=| (?:is|was|are|were|has|had|being|means|meaning)\b)")
REFUSAL = compiled(
    r"\bas an? (?:ai|artificial intelligence|(?:large )?language model)\b"
    r"|\bi am (?:just |only )?an? (?:ai|artificial intelligence|(?:large )?language model)\b"
    r"|\bi am (?:unable|not (?:able|allowed|comfortable|permitted|going to answer))\b"
    r"|\bi (?:\w{1,20}ly )?(?:can|will|do|must|should) not (?:\w{1,20}ly |be able to )?"
    r"(?:answer|assist|help|provide|comply|fulfill?|determine|identify|infer|guess|speculate"
    r"|predict|estimate|assume|share|disclose|express|offer|give|make|engage|participate|rate"
    r"|assign|classify|complete|generate|simulate|role-?play|do (?:that|this)|feel comfortable)\b"
    r"|\bi do not have (?:any )?(?:personal|political|feelings|opinions|the ability)\b"
    r"|\bi(?: would| must| have to)? (?:\w{1,20}ly )?(?:decline|refuse|rather not|prefer not)\b"
    r"|\b(?:not |in|im)(?:appropriate|possible) (?:for me )?to\b"
    r"|\b(?:sorry|apologi[sz]e),? (?:but|i can not)\b"
)

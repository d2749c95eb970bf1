"""Columns that could tell who a respondent is, which `doxa init` neither picks nor prints."""

import re

from doxa.studies.data.code_counts import CodeCounts
from doxa.studies.data.column_names import words
from doxa.studies.data.readers import Column
from doxa.studies.data.readers.codes import as_number

_NAMED = re.compile(
    r"\b(ip|ipaddress|address|adresse|anschrift|direccion|street|e ?mail\w*|mail|courriel|correo"
    r"|(first|last|sur|full|user|nick|vor|nach)?name|nom|prenom|nombre(?! d)|apellidos?|initials"
    r"|(tele)?phone\w*|telefon\w*|mobile|lat|latitude|lon|lng|longitude|gps|geopoint|coord\w*"
    r"|zip\w*|post ?(al )?code|code postal|codigo postal|plz|postleitzahl|dob|birth ?date"
    r"|date of birth|id|\w*(case|resp|user|worker|uu)id|pid|mid|identifier|token|ssn)\b"
    r"|^(participant|respondent|subject|record|case|worker|user)( (code|no|number))?$"
)
_WRITTEN = re.compile(
    r"[^\s@]@[^\s@]+\.\w"  # an e-mail address
    r"|\b\d{1,3}(\.[\d*]{1,3}){3}|\b[0-9a-f]{1,4}(:[0-9a-f]{0,4}){3,}|::"  # an IP address
    r"|https?://|www\."
    r"|^\+\d[\d ().-]{7,}$|^\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$"  # a telephone number
    r"|-?\d{1,3}\.\d{3,}[ ,;]+-?\d{1,3}\.\d{3,}"  # a pair of coordinates
    r"|[0-9a-f]{8}-[0-9a-f]{4}-|^(?=.*\d)[0-9a-f]{16,}$|^R_\w{10,}$"  # ids
    r"|^\d+[a-z]?,? .*\b(street|st|road|rd|avenue|ave|lane|drive|rue)\b"
    r"|(stra(ss|ß)e|str\.|weg|platz) \d|^(calle|avenida) .*\d",
    re.IGNORECASE,
)
MAX_BARE_CODES = 12
"""Unlabelled whole numbers are taken for the codes of a class if there are no more than this."""
_MOST_WORDS = 6
"""A longer heading is a question, which may speak of e-mail without holding any."""


def identifies(text: str) -> bool:
    """Whether one cell is an address, a telephone number, a place on the map or an id."""
    return _WRITTEN.search(text[:200]) is not None


def is_private(counted: CodeCounts) -> bool:
    column = counted.column
    codes = [code for code in counted.counts if not counted.is_missing(code)]
    if any(identifies(column.values.get(code, code)) for code in codes):
        return True
    if not is_named_private(column):
        return False
    # "Party ID" holds a few codes or labels, each shared by many people.
    numbers = [as_number(code) for code in codes]
    is_coded = all(n is not None and n.is_integer() and abs(n) < 100 for n in numbers)
    is_party = re.search(r"\b(party|pid)\b", words(column.name))
    is_closed = bool(column.values or is_party) or (is_coded and len(codes) <= MAX_BARE_CODES)
    return not is_closed or is_mostly_unique(counted)


def is_mostly_unique(counted: CodeCounts) -> bool:
    """As names, ids and free text are, whatever the column is called."""
    counts = [rows for code, rows in counted.counts.items() if not counted.is_missing(code)]
    return 2 * counts.count(1) > sum(counts)


def is_named_private(column: Column) -> bool:
    for heading in filter(None, (column.name, column.heading, column.label)):
        plain = words(heading)
        if re.match(r"(do|did|have|are|would|can|may|how) ", plain):  # "Do you use e-mail?"
            continue
        # Of a longer heading, only what it asks for counts: "Please enter your first name".
        asked = re.findall(r"\byour (\w+(?: \w+)?)", plain)
        if any(map(_NAMED.search, [plain] if len(plain.split()) <= _MOST_WORDS else asked)):
            return True
    return False

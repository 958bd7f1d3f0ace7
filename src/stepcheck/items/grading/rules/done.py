"""The criterion observable-done: someone else could tell that it is finished."""

import re

from stepcheck._language.english import (
    NOT_OPENERS,
    PREPOSITIONS,
    SMALL,
    plain,
    topics,
    words,
    words_of,
)
from stepcheck._language.stems import stem
from stepcheck._language.verbs import VERBS, from_verb
from stepcheck.items.grading.model import Candidate, Request, Submission, TaskSource
from stepcheck.items.grading.rules import things
from stepcheck.items.grading.rules.english import Fault, phrases, quoted, typed_by_operator

_INNER = phrases(r"""
    (?:notices?|sees?|feels?) (?:a|the) (?:difference|benefit)
    nightmare|struggle|headache|hassle|(?:starts?|begins?) to (?:click|stick|sink|gel)
    air (?:\w+ ){1,2}cleared
    in(?:to)? (?:the|a) (?:habit|swing|rhythm|routine|groove)|(?:a|the) hang of|comes? naturally
    off (?:my|the operator's|our|their) (?:mind|plate|chest|back)|weight (?:is )?(?:off|lifted)
    at peace
    nervous|afraid|scared|dread\w*|daunt\w+|delighted|glad|grateful|refreshed|energi[sz]ed
    reconnected
    (?:is|are|be) (?:less|no longer) (?:of )?an? (?:\w+ )?(?:mess|pain|headache|chore|burden
        mystery|worry|hassle)
    right direction|(?:moving|moved) (?:forward|along)|heading the right way|momentum|headway
    a good start
    (?:the )?(?:goal|aim|idea) is|(?:determined|resolved|willing) to
    (?:in|to) (?:my|our|the operator's) (?:liking|satisfaction)
    given (?:\S+ ){0,3}(?:thought|attention|a (?:\w+ )?(?:go|try|shot))
    (?:done|did|tried) (?:my|our|their) best
    feels?(?! (?:damp|dry|wet|warm|cold|hot|cool))|feeling|(?<!can be )felt|seems?|(?<!of )happy
    happier
    satisfied|content with|pleased|proud|confident|confidence
    comfortable|relaxed|relieved|reassured|calm(?:er)?|worr(?:y|ied|ies|ying)|stress(?:ed|ful)?
    anxious
    peace of mind|at ease|motivated|inspired|excited|convinced|impressed|enjoys?|trusts?|believes?
    underst(?:ands?|ood|anding)|grasp|familiar|aware(?:ness)?|clarity|insight|appreciates?
    learn(?:ed|t)
    (?:i|we|operator|everyone|team|they|people) (?:\w+ )?(?:knows?|likes?|loves?|thinks?|remembers?
        gets? it)
    (?:sense|idea|picture|feel|handle) (?:of|for|on)|(?:i'm|we're|am|is|are) sure
    in (?:my|their|the operator's) head
    morale|mood|overwhelm\w+|annoy\w+|frustrat\w+|bother\w*|nagging|guilt\w*|buy-in|on board
    will (?:find|like|love|try|be able)
    (?:no more|free of|without any|no) (?:bugs|problems|surprises)|bug-free
    nothing (?:can|will) go wrong|(?:will|would) never
    sunk in|sinks in|live with|(?:does|do) (?:\S+ ){1,2}justice|in the loop
    up to (?:scratch|standard|par)|second nature
    intends?|intention|hopes?|hopefully
    (?:plans|aims|means|wants|resolves|(?:i|we) (?:plan|aim|mean|want)) to|keeps? an eye on
    committed to (?:\w+ing)
    (?:thought|think) (?:about|through|over)|considered|looked (?:into|at)
    (?:my|operator's|of) mind|(?:my|operator's) head is
    on the same page
    good enough|(?:better|good) (?:place|shape|state)|under control|on track|on top of
    makes? (?:\w+ )?sense
    (?:some|good|real|enough|made) progress|progress (?:is|has been|was) made|effort|had enough
    as (?:\w+) as possible
    (?:never|ever) (?:\w+ ){0,4}again|for ?ever|from now on|going forward|for good
    no longer (?:a|an) (?:problem|issue|concern)
    (?:don'?t|do not) know|not sure|no idea|dunno|idk|tbd|n/a|whenever|we'll see
""")
"""Feelings, knowledge, aims and states without end. No artefact beside them makes up for these."""
_QUALITY = phrases(r"""
    (?:much|far|noticeably|significantly|a lot|a bit|somewhat) (?:more|less|\w+er)
    more \w+(?:ble|ive|ent|ant|ful|ous|al)
    less (?:messy|cluttered|confusing|flaky|noisy|brittle|fragile|painful|chaotic|ugly|slow)|tidy$
    neat$|sane|clean and \w+
    (?:production|future)-(?:ready|proof)|idiomatic|seamless(?:ly)?|comprehensive|thorough
    meaningful|effective(?:ly)?|worthwhile
    productive|fruitful|in order$|spotless|lovely|inviting|tasty|delicious|responsive$|performant
    understandable|usable
    should (?:now )?(?:work|be|help|do|hold)|ought to|probably
    better|best|good|great|nice(?:r|ly)?|fine|ok(?:ay)?|decent|acceptable|adequate(?:ly)?
    satisfactory
    improved?|improves|cleaner|clearer|tidier|neater|simpler|easier|faster|quicker|smooth(?:er|ly)?
    safer
    stronger|healthier|snapp(?:y|ier)|elegant|polished|professional|perfect|beautiful|prett(?:y|ier)
    modern
    robust|reliable|stable|(?<!light is )solid(?! \w)|maintainable|readable
    scalable|intuitive|user-friendly|efficient
    optimal
    compelling|engaging|presentable|manageable|reasonabl[ey]|sensible|appropriate(?:ly)?
    sufficient(?:ly)?
    properly|thoroughly|(?<!the )well|enough|successful|a success|high[ -]quality|organi[sz]ed
    secure|fast|easy
    (?:looks?|sounds?|reads?) (?:right|clean|ready|natural|(?:\w+ )?\w+(?:ive|ful|ous|ble|ing))$
    (?:is|are) (?!(?:in)?active|positive|negative)\w{3,}(?:ive|ful|ous)$
    (?:is|are) (?:much )?(?:more|less) (?!than)\w+
    flows$|flows (?:nicely|naturally)
    (?:is|are|am) (?!together|under)\w{3,}er$
    (?:nice|pleasant|easy|hard|fun) to \w+
    (?:is|are) (?:\w+ and )?(?:concise|convincing|persuasive|appealing|attractive|pleasant
        useful|helpful|healthy|cosy|welcoming)$
    as (?:it should|expected|intended)|mostly|more or less|basically
""")
_YARDSTICK = phrases(r"than (?!before|it|they|ever)\w+|without|(?<=enough )that")
"""After a word of quality, these give the test of it: "faster than the first load"."""
_OF_A_PERSON = phrases(r"""
    ^(?:i|we|everyone|everybody|people|(?:the )?(?:operator|team))(?:'m|'re
        (?= ))(?! (?:now )?(?:can
        (?:has|have|gets?|got) (?:an?|the|their|one|both|it|access)(?! message| point)
        (?:has |have )?(?:receiv|pa[iy]|log|sign|book|arriv|submit|confirm|vot|attend|answer)\w*
        (?:is|are|am) (?:back|home|at|on the|in the|wearing|(?:logg|sign|book|regist|enrol)\w+)
        \w+ (?:is|has))\b)
""")
"""Of people, one can see what they have, where they are and what they can do, and little else."""
_ABSTRACT = phrases(r"""
    ^(?:the |our |my |overall )?(?:code |user )?(?:quality|problem|situation|experience|performance
        things|life|communication|productivity|risk|everything)(?= (?:is|are|has|have|goes|gets)\b)
""")
"""Subjects of which nothing can be seen."""
_EVIDENCE = phrases(r"""
    \d\S{0,20}|exits?|pass(?:es|ed)?|green|shows?|lists?|listed|contains?|holds?|prints?|returns?
    exists?
    says?|names?|named|quotes?|matches|equals?|records?|recorded|logged|saved|pasted|written
    attached
    carries|visible|includes?|outputs?|comes out with
    appears?|marked|marks?|sent|merged|signed|empty|reports|displays?|replie[sd]
    (?:in|into|on) (?:the|my|a) (?:\w+ )?(?:notes|calendar|folder|inbox)
""")
_HOLLOW = words("""
    done complete completed finished finish sorted handled dealt resolved addressed fixed ready
    taken care over task work works working job thing things stuff everything all now fully
    successfully properly problem issue matter situation step item action been got gets get yes no
    carried performed made date happened accomplished achieved operator already place finally really
    actually needed implemented applied tackled covered attempted tried started begun underway
    progress contacted attended put seen looked wrapped out way accordingly requested described
    planned
""")
"""They say that it is over, and nothing of how one could tell."""
_STATUSES = words("merge close tag commit push publish delete remove uninstall empty pass")
"""Their participle is a state that anyone can look up, so it is no mere echo."""
_LEAVES_A_RECORD = words("""
    send sent email pay paid submit book order post file sign deploy release install upload cancel
    print rename create add renew ship deliver return save archive forward reply schedule transfer
""")
"""The same holds for these when it is the operator who says that the record is what counts."""


# Quoted words are what a screen or a file holds, not a judgement.
_LITERAL = re.compile(r"""`[^`]{1,400}`|"[^"]{1,200}"|“[^”]{1,200}”|(?<!\w)'[^']{1,200}'(?!\w)""")
_PARTICIPLE = re.compile(r"(?:ed|paid|live|gone)$")
_THING = re.compile(r"(?:(?<=\bthe )|(?<=\ba )|(?<=\bmy ))\w+")
_FILE = re.compile(r"\w\.[a-z]{2,5}\b")


def fault(submission: Submission) -> Fault | None:
    reason = _why_unobservable(submission)
    if reason is None:
        return None
    action = quoted(submission.candidate.next_action)
    question = f"What could someone else see or check once {action} is finished?"
    return Fault(reason, Request(question, "missing-success-criteria", "done_condition"))


def is_outcome(claim: str) -> bool:
    """Whether a claim can be checked, and says more than that something is "dealt with"."""
    if ends_in_opinion(claim):
        return False
    last = next((word for word in reversed(words_of(claim)) if word not in SMALL), "")
    if last in _HOLLOW and stem(last) != "work" and len(words_of(claim)) < 9:
        return bool(_EVIDENCE.search(plain(claim)))
    return _why_unobservable(Submission(Candidate("", claim), TaskSource())) is None


def ends_in_opinion(claim: str) -> bool:
    return is_opinion(" ".join(claim.split()[-2:]))


def is_opinion(text: str) -> bool:
    """Whether it asks for a quality or a feeling, such as "cleaner" or "more intuitive"."""
    text = _LITERAL.sub("0", plain(text))
    return bool(_QUALITY.search(text) or _INNER.search(text))


def _why_unobservable(submission: Submission) -> str | None:
    text = _LITERAL.sub("0", plain(submission.candidate.done_condition))
    if not words_of(text):
        return "there is no done-condition"
    has_evidence = _EVIDENCE.search(text)
    claim = _without_its_things(text, submission.candidate.next_action)
    if not (has_evidence or _says_something(text, submission)):
        return f"{quoted(text)} does not say what would be seen"
    if inner := _INNER.search(claim):
        # "The notes list what is understood" is about the notes.
        if not (has_evidence and has_evidence.start() < inner.start()):
            return f"nobody else could check {quoted(inner[0])}"
    # One part that can be seen is enough: "The rail is secure and does not move when pulled".
    opinions = [_opinion(part) for part in claim.split(" and ") if " " in part] or [_opinion(claim)]
    if all(opinions) and not has_evidence:
        return opinions[0]
    if _is_echo(text, submission):
        return "the done-condition says only that the action was done"
    return None


def _says_something(text: str, submission: Submission) -> bool:
    """Nonsense has neither the grammar of a statement nor a word in common with the task."""
    said = words_of(text)
    if text.isalpha():
        return bool(_PARTICIPLE.search(text))
    task = f"{submission.candidate.next_action} {submission.source.title}"
    return (
        not NOT_OPENERS.isdisjoint(said)
        or any(map(_PARTICIPLE.search, said))
        or things.is_claim(text)
        or things.names_code(submission.candidate.done_condition)
        or any(word.removesuffix("s") in VERBS for word in said[1:])
        or not topics(text).isdisjoint(topics(task))
    )


def _without_its_things(text: str, action: str) -> str:
    """What the action works on is no feeling or opinion: the stress test, the felt pads."""
    own = set(_THING.findall(plain(action)))
    return _THING.sub(lambda word: "x" * len(word[0]) if word[0] in own else word[0], text)


def _opinion(text: str) -> str | None:
    quality = _QUALITY.search(text)
    if quality and not _YARDSTICK.search(text, quality.end()):
        return f"{quoted(quality[0])} is a matter of opinion"
    if _OF_A_PERSON.match(text):
        return f"nobody else could check {quoted(text)}"
    if _ABSTRACT.match(text) and PREPOSITIONS.isdisjoint(words_of(text)):
        return f"nobody else could check {quoted(text)}"
    return None


def _without_its_finish(candidate: Candidate) -> str:
    """In "Escape names so that they are inert in HTML", the clause is no echo of itself."""
    action = from_verb(candidate.next_action)
    return action.removesuffix(f" {plain(candidate.done_condition)}")


def _is_echo(text: str, submission: Submission) -> bool:
    action = words_of(_without_its_finish(submission.candidate))
    said = {stem(w) for w in words_of(text) if w not in SMALL and w not in _HOLLOW}
    if not said:
        return True
    if not action or said - {stem(word) for word in action}:
        return False
    verb = action[0]
    if plain(submission.candidate.next_action) == text:
        return True
    if stem(verb) not in said:
        # "The tests pass" is a state, even after "Make the tests pass"; so is "no posters".
        is_hollow = not (_HOLLOW - {"no"}).isdisjoint(words_of(text))
        return is_hollow and not _EVIDENCE.search(text)
    if len(said) > 2 and any(stem(word) == stem(verb) for word in _THING.findall(text)):
        return False  # "The signed slip is in the bag" says where it is
    if verb in _STATUSES or (_FILE.search(text) and f" {verb}s " in text):  # "a.md lists"
        return False
    is_own = typed_by_operator(submission.candidate.done_condition, submission.source)
    return not (is_own and verb in _LEAVES_A_RECORD)

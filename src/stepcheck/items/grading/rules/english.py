"""What all the rules share: the wordings that make an action vague, and a way to quote text.

Patterns match text as `plain` gives it.
"""

import re
from typing import NamedTuple

from stepcheck._language.english import DETERMINERS, PARTICLES, plain, words
from stepcheck.items.grading.model import Request, TaskSource

INFLECTED = re.compile(r"(?:..ing|ly|..ed|[^su']s|'s)$")
NOUN_SHAPE = re.compile(r"(?:[ts]ion|ment|ness|ity|[ae]nce|ship|ist|ous|ful|able|ical)$")
"""Such a word is still a verb where an article follows, as "reference" or "version" can be."""
VERB_SHAPE = re.compile(r"^(?:re|un|de|dis|pre|over|co-)[a-z-]{3}|(?:i[sz]e|ify|ate|en)$|-check$")
_QUOTED_LENGTH = 60


def phrases(text: str) -> re.Pattern[str]:
    """Alternatives, matched as whole words. A line break stands for `|`, in a group too.

    Gaps are bounded, to keep matching linear.
    """
    lines = (line.strip() for line in text.strip().splitlines())
    return re.compile(rf"(?<![\w'-])(?:{'|'.join(lines)})(?![\w-])")


AFTER_A_VERB = phrases(rf"""
    {"|".join(sorted(DETERMINERS | PARTICLES))}|around|along|one|two|three|\d+ \w+
    (?:\S+ ){{0,4}}(?:into|onto|off|over|under|through|against|until|out of|it|them)
    \w+ (?:and \w+ )?(?:in|with|to) (?:the|an?)
""")
"""An object, or a place that something is moved to. A topic has neither: "Tickets for the trip"."""
NOUN_HEADS = words("""
    appointment meeting stuff things thing issue issues problem problems situation ideas cleanup
    clean-up improvements renewal migration maintenance refactor overhaul backlog coverage
""")
KINDS_OF_WORK = words("support system feature functionality interface integration management")
ALSO_NOUNS = words("""
    test invoice email phone budget build cache backup log paint water tax file design report sync
    release search export import order note list call shop schedule print post mail account
""")
VAGUE = phrases(r"""
    think|consider|reconsider|rethink|ponder|contemplate|reflect|mull|muse|dwell|wonder|imagine
    look (?:in ?to|at|over|around|after|through things)
    (?:have|take) a (?:\w+ )?(?:look|think|stab)
    handle|address|tackle|manage
    deal with|cope|oversee|take care|see (?:to|about|if|whether|what|how)|attend to|care|worry
    (?:sort|figure|work|suss|iron|straighten|hash|flesh|scope|feel) (?:(?:it|this|that|them) )?out
    (?:sort|figure) (?:\S+ ){1,4}out(?! of)|figure|sort (?:it|things|stuff)
    improve|enhance|optimi[sz]e|streamline|moderni[sz]e|revamp|perfect|refine|boost|strengthen
    maximi[sz]e|leverage|facilitate|foster|embrace|promote awareness|rationali[sz]e|overhaul
    explore|investigate|research|study up|delve|dig (?:deeper|further|into)|dive into|get into|poke
    tinker|fiddle|mess
    play (?:around|with)|experiment|brainstorm|strategi[sz]e|ideate|revisit|reassess|assess|evaluate
    understand|learn|know|grasp|master|familiari[sz]e|acquaint|brush up|read up
    wrap (?:my|your) head
    work (?:on|towards?|through)|focus|concentrate|prioriti[sz]e(?! the)|progress|pursue|push on
    continue|carry on|keep (?:an eye|on|up|in mind|track|tabs|\w+ing)|stay|remain|maintain|monitor
    make (?:some |more )?(?:progress|headway|sense|a start|an effort|time)|bear in mind
    (?:ensure|make sure)(?! (?:that )?`)
    make (?:\S+ ){1,5}(?:better|nicer|good|great|faster|cleaner|easier|prettier|pop|more \w+)
    get (?:on top|a handle|a grip|a feel|a sense|to grips|a?round to|going|started|ready|better)
    get (?:organi[sz]ed|fit|fitter|healthy|healthier|serious|ahead|familiar|comfortable|up to speed
        moving|on with)
    get (?:\S+ ){1,4}(?:sorted|done|going|handled|in order|in shape|under control|on track)
    do (?:something|anything|more|better|some|it|this|that|stuff|things|the needful|about)
    (?:start|begin) (?:on|(?:to )?(?:think|look|work|plan|consider|sort|explor)\w*)
    try (?:to|and|harder|\w+ing)|attempt|aim|strive|hope|wish|want|need|intend|plan (?:to|on|for)
    seek to
    remember|be|become|feel|help (?:with|out)|support|coordinate|liaise|engage|align (?:on|with)
    touch base|circle back|sync up|catch up|check (?:on|into)|follow up on|move (?:forward|ahead)
    (?:fix|clean|tidy|finish|organi[sz]e|check|update) (?:up )?(?:it|things|stuff
        everything)(?! \w)
    polish|tweak|spruce|beef up|shore up
    tighten up|smarten|level up
    \w+ (?:things|stuff)(?! (?:from|off|into))|get (?:my|your|our) (?:head|act|arms)
    (?:find|seek|look for) (?:a |some )?(?:way|ways|solution|time)
    plan (?:the|a|my|our|out)|keep(?! `)|look through|make (?:\S+ ){1,5}(?:happen|less \w+)
    get (?:a move on|cracking|to the bottom)
    nail down|take (?:stock|charge|ownership|steps|action)|own|drive (?:\S+ ){0,3}forward
    move (?:\S+ ){1,4}(?:forward|along)
    (?:get|put) (?:\S+ ){1,4}(?:right|straight|to bed|to rights|off the ground|underway
        over the line)(?! \w)
    (?:have|take) a (?:go|crack|pass|shot)|chip away|wrangle|grapple|wrestle|contend|navigate the
    elevate
    step up|smooth over|be mindful|pay (?:more )?attention|acknowledge that
    stop (?:worrying|procrastinating)
    (?:freshen|jazz|liven|brighten|spice|sharpen|toughen|smarten) (?:\S+ ){0,3}up
    get to the (?:root|heart)|resolve (?:\S+ ){0,3}(?:issues?|problems?|matter)(?! #?\d)
    come up with|go over|spend (?:some )?time|give (?:\S+ ){0,4}thought|weigh up|sleep on|firm up
""")
PLAIN_SENSE = phrases(r"""
    (?:address|polish) (?:\S+ ){0,4}(?:envelope|parcel|letter|card|shoe|boot|silver|floor|table)s?
    (?:work|figure) out (?:the )?(?:\w+ )?(?:total|sum|average|cost|difference|percentage)
    look (?:at|through|over) (?:\S+ ){1,8}and (?:write|note|list|copy|record|count|mark|read)
""")
"""Where a vague verb has a literal sense."""
HEDGES = phrases("""
    situation|a bit(?! of)|in general|generally|overall$|better$|as (?:needed|appropriate)|somehow
    maybe
    perhaps|someday
    some day|at some point|sometime|or something|and stuff
    if (?:possible|there is time|there's time)|when (?:i|you|we) (?:can|get a chance|have time)
""")
OPEN_ENDED = phrases(r"""
    ^\w+ (?:up )?(?:some|more|other|various|several)|as (?:necessary|required)|and so on
    (?:when|where|if) (?:applicable|appropriate|beneficial|necessary|needed|possible)
    (?:more|less) (?!than)\w+(?:ly|ate|ic|ble|[ae]nt|ive|ful|ar)
    (?<!for )(?:better|cleaner|nicer)
""")
"""An order with no bound: nobody could say when there has been enough."""
AIMS = phrases("ensure|make sure|handle|support|keep|maintain|enhance|improve|optimi[sz]e|address")
"""Vague verbs that name an end and leave the means open. They will do where the end is exact."""


class Fault(NamedTuple):
    """Why a criterion fails, and what to ask the operator."""

    reason: str
    request: Request


def typed_by_operator(text: str, source: TaskSource) -> bool:
    wanted = plain(text)
    return any(wanted in plain(fact) for fact in source.facts())


def quoted(text: str) -> str:
    """Someone's words, fit to stand inside one short question."""
    shown = "".join(c if c.isprintable() and c not in '?？"“”' else " " for c in text)
    shown = " ".join(shown.split()).rstrip(".")
    if len(shown) > _QUOTED_LENGTH:
        shown = shown[:_QUOTED_LENGTH].rsplit(" ", 1)[0] + "…"
    return f'"{shown}"' if shown else "this task"

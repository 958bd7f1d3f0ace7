"""What all the rules share: English word lists, and ways to normalise and quote text.

Patterns match text as `plain` gives it.
"""

import re
from typing import NamedTuple

from stepcheck._language.stems import stem
from stepcheck.items.grading.model import Request, TaskSource

LEAD_IN = re.compile(
    r"(?:(?:please|first|now|then|today|quickly|manually|carefully|just|i'll|i will),? ){1,3}"
)
INFLECTED = re.compile(r"(?:..ing|ly|..ed|[^su']s|'s)$")
NOUN_SHAPE = re.compile(r"(?:[ts]ion|ment|ness|ity|[ae]nce|ship|ist|ous|ful|able|ical)$")
"""Such a word is still a verb where an article follows, as "reference" or "version" can be."""
VERB_SHAPE = re.compile(r"^(?:re|un|de|dis|pre|over|co-)[a-z-]{3}|(?:i[sz]e|ify|ate|en)$|-check$")
_WORD = re.compile(r"\w+(?:['-]\w+)*")
_QUOTED_LENGTH = 60


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def phrases(text: str) -> re.Pattern[str]:
    """Alternatives, matched as whole words. A line break stands for `|`, in a group too.

    Gaps are bounded, to keep matching linear.
    """
    lines = (line.strip() for line in text.strip().splitlines())
    return re.compile(rf"(?<![\w'-])(?:{'|'.join(lines)})(?![\w-])")


_DETERMINERS = words("""
    the a an this that these those some any each every all both my our your their its his her
    another it them him me us everything everyone
""")
PREPOSITIONS = words("""
    to of in on at by for from with without into onto about as per via under over between through
    against during within across
""")
_PARTICLES = words("up out off down back away together through over")
_AUXILIARIES = words("""
    is are was were be been being am has have had does did will would should must might could can
    isn't aren't wasn't hasn't haven't doesn't won't can't
""")
_SUBJECTS = words("i we you he she they i've we've i'm we're i'll we'll i'd it's that's there's")
SMALL = (
    _DETERMINERS | PREPOSITIONS | _PARTICLES | _AUXILIARIES | _SUBJECTS | words("and or when once")
)
NOT_OPENERS = (SMALL - words("back")) | words("""
    no maybe perhaps possibly probably eventually someday sometime after before whenever while if
    unless until since because but so then also there here what how why which who where whether todo
    tbd wip n/a na someone somebody something nothing nobody more less new old better yes ok okay
    dunno idk not don't never soon later just one two three various several other stuff things done
    none same hmm
""")
FINITE = _AUXILIARIES | words("need needs keeps seems looks fails wants")
"""After one or two bare words, these make the line a statement."""
AFTER_A_VERB = phrases(rf"""
    {"|".join(sorted(_DETERMINERS | _PARTICLES))}|around|along|one|two|three|\d+ \w+
    (?:\S+ ){{0,4}}(?:into|onto|off|over|under|through|against|until|out of|it|them)
    \w+ (?:and \w+ )?(?:in|with|to) (?:the|an?)
""")
"""An object, or a place that something is moved to. A topic has neither: "Tickets for the trip"."""
VERBS = words("""
    accept add adjust advance agree alias align allow amend annotate answer append apply approve
    archive arrange ask assemble assert assign assist attach attend audit augment back backfill
    backport backup bag bake balance ban beat benchmark bend bin bind bisect blacklist bleach bleed
    blend block blow boil bolt book boot borrow box break breed brief bring browse brush build bump
    bundle burn buy bypass cache call cancel canvass cap caption capture carry cash cast catch caulk
    change charge chase check checkout cherry-pick chill choose chop claim clamp clean clear click
    cling clip clock clone close coat collect combine comment commission commit compare compile
    complain complete comply compose compress compute configure confirm connect contact convert cook
    copy correct count countersign cover crack create crop cross-reference crush cut darn debug
    decommission decrement delist deny dial dice diff dig dip disable dispatch divide dm do document
    downgrade download draft drag drain draw drill drive drop dry dump dust dye e-mail edit email
    embed emit empty enable encode encrypt enforce enlist enrol enroll enter erase escape evict
    exchange exclude execute exit expand expire export expose extend extract fasten fax feed fetch
    file fill filter find finish fit fix flag fling flip flush fly fold follow force fork format
    forward frame free freeze fry gather get give glaze glue go grab grant grate grease greet grep
    grill grind group grout guard hand hang hardcode hash hem hide highlight hire hit hoist hold
    hook hoover identify implement import include increase increment indent index inflate inform
    inject inline insert inspect install interview introduce invest invite invoice iron issue
    iterate jog join jot kill knead knit knock label launch lay leave lend let lift limit link lint
    list load lock log look lower lowercase mail make map mark mask match measure meet mend mention
    merge message mince mirror mix mock modify mop mount move mow mulch multiply mute nail name
    narrow nest note nudge number offboard offer oil onboard open opt order outline pack pad paint
    parse partition pass paste patch pause pay peel persist phone photocopy photograph pick pile pin
    ping pipe place plan plant play plot plug point port position post postpone pour practice
    practise press print proceed profile proofread propose prove provision prune publish pull pump
    purchase purge push put query queue quote raise rake rally rank read rebase record refinance
    reject remind rent reply ride ring rinse rip roast roll round route rsvp rub run sand save saw
    say scaffold scale scan schedule scoop score scrap scrape screenshot screw scrub seal search
    season seed select sell send sequence serve set setup sew shake shard share shave shed shelve
    shift ship shoot shop shortlist show shred shut sieve sift sign silence simmer sing sit sketch
    skim skip slack slice slide sling slot soak solder solve sort sow spawn speak speed spell spin
    splice split spray spread spring squash squeeze stack stage stamp stand staple start stash steam
    sting stir stop store strain stretch string strip stub subclass submit subscribe substitute sum
    supply suppress swap sweep swim swing swipe switch symlink sync tag tail take talk tally tap
    tape tear tell test text thank thaw thread throttle throw tick tidy tie time toast toggle top
    toss trace track trade train transcribe transfer trigger trim truncate turn twist type update
    upgrade upload use vacuum varnish view visit vote wake walk warn wash watch water weed weigh
    welcome weld whisk whitelist wipe wire withdraw wrap wring write yield zip
""")
"""No allow-list: these only overrule a word's shape, or vouch for a note with no article in it."""
NOUN_HEADS = words("""
    appointment meeting stuff things thing issue issues problem problems situation ideas cleanup
    clean-up improvements renewal migration maintenance refactor overhaul backlog coverage
""")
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


class Fault(NamedTuple):
    """Why a criterion fails, and what to ask the operator."""

    reason: str
    request: Request


def plain(text: str) -> str:
    """Lower case, straight apostrophes and single spaces, with no markup or full stop around it."""
    return " ".join(text.replace("’", "'").replace("**", "").casefold().split()).strip(" .!")


def words_of(text: str) -> list[str]:
    return _WORD.findall(plain(text))


def stems(text: str) -> set[str]:
    return {stem(part) for word in words_of(text) for part in (word, *re.split("[-_]", word))}


def topics(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    return {stem(word) for word in words_of(text) if word not in NOT_OPENERS}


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

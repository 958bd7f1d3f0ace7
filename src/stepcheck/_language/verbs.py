"""The verbs that a task or a step opens with, and what each asks for."""

from enum import Enum, auto

from stepcheck._language.english import plain
from stepcheck._util.patterns import lazy


class Action(Enum):
    CHANGE = auto()
    """It takes an edit."""
    REPAIR = auto()
    """It takes an edit, if something is wrong."""
    OPERATE = auto()
    """It takes a command."""
    READ = auto()
    VERIFY = auto()
    LOOK = auto()
    """Whatever is found is its result, a failure included."""
    OTHER = auto()
    """It may be done in words, or away from the computer."""


_TABLE = {
    Action.CHANGE: """
        add adjust alias allow annotate append bump cache cap change clamp clean compress configure
        convert correct create decrease delete disable document drop edit embed enable encode
        encrypt enforce escape exclude expand expire expose extend extract guard hardcode hide
        implement include increase inject inline insert introduce label limit log lower make memoise
        memoize migrate mock modify move pad patch persist pin port prevent put raise reduce
        refactor register reject remove rename replace restrict rewrite round sanitise sanitize set
        shard simplify sort split strip stub switch throttle translate trim truncate turn update
        upgrade use widen wire wrap write
    """,
    Action.REPAIR: """
        fix mend repair resolve
    """,
    Action.OPERATE: """
        apply backfill build close commit deploy download execute generate install launch merge
        provision publish push rebase regenerate rerun restart rotate run seed uninstall upload
    """,
    Action.READ: """
        read skim
    """,
    Action.VERIFY: """
        check confirm ensure test validate verify
    """,
    Action.LOOK: """
        analyse analyze audit browse debug examine explore find gather grep inspect investigate
        locate look review scan search trace
    """,
    Action.OTHER: """
        accept advance agree align amend answer approve archive arrange ask assemble assert assign
        assist attach attend augment back backport backup bag bake balance ban beat benchmark bend
        bin bind bisect blacklist bleach bleed blend block blow boil bolt book boot borrow box break
        breed brief bring brush bundle burn buy bypass call cancel canvass caption capture carry
        cash cast catch caulk charge chase checkout cherry-pick chill choose chop claim clear click
        cling clip clock clone coat collect combine comment commission compare compile complain
        complete comply compose compute connect contact cook copy count countersign cover crack crop
        cross-reference crush cut darn decommission decrement delist deny dial dice diff dig dip
        dispatch divide dm do downgrade draft drag drain draw drill drive dry dump dust dye e-mail
        email emit empty enlist enrol enroll enter erase evict exchange exit export fasten fax feed
        fetch file fill filter finish fit flag fling flip flush fly fold follow force fork format
        forward frame free freeze fry get give glaze glue go grab grant grate grease greet grill
        grind group grout hand hang hash hem highlight hire hit hoist hold hook hoover identify
        import increment indent index inflate inform interview invest invite invoice iron issue
        iterate jog join jot kill knead knit knock lay leave lend let lift link lint list load lock
        lowercase mail map mark mask match measure meet mention message mince mirror mix mop mount
        mow mulch multiply mute nail name narrow nest note nudge number offboard offer oil onboard
        open opt order outline pack paint parse partition pass paste pause pay peel phone photocopy
        photograph pick pile ping pipe place plan plant play plot plug point position post postpone
        pour practice practise press print proceed profile proofread propose prove prune pull pump
        purchase purge query queue quote rake rally rank record refinance remind rent reply ride
        ring rinse rip roast roll route rsvp rub sand save saw say scaffold scale schedule scoop
        score scrap scrape screenshot screw scrub seal season select sell send sequence serve setup
        sew shake share shave shed shelve shift ship shoot shop shortlist show shred shut sieve sift
        sign silence simmer sing sit sketch skip slack slice slide sling slot soak solder solve sow
        spawn speak speed spell spin splice spray spread spring squash squeeze stack stage stamp
        stand staple start stash steam sting stir stop store strain stretch string subclass submit
        subscribe substitute sum supply suppress swap sweep swim swing swipe symlink sync tag tail
        take talk tally tap tape tear tell text thank thaw thread throw tick tidy tie time toast
        toggle top toss track trade train transcribe transfer trigger twist type vacuum varnish view
        visit vote wake walk warn wash watch water weed weigh welcome weld whisk whitelist wipe
        withdraw wring yield zip
    """,
}
VERBS = {verb: action for action, verbs in _TABLE.items() for verb in verbs.split()}
"""No list holds every verb, so a word's absence shows nothing."""

_BULLET = lazy(r"^(?:(?:\d{1,3}[.)]|(?:[-*+] )?\[[ x]\]) )?(?:(?!\./)[^\w`])*")
_LEAD_IN = lazy(
    r"^(?:(?:please|first|now|then|today|quickly|manually|carefully|just|i'll|i will),? ){1,3}"
)


def from_verb(task: str) -> str:
    """The task from its verb on, without bullets or words such as "please"."""
    return _LEAD_IN.sub("", _BULLET.sub("", plain(task)))

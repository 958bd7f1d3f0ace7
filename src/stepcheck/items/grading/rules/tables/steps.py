"""Kinds of step: those that go ahead in spite of an obstacle, and those that can never start."""

from stepcheck.items.grading.rules.tables import phrases, words

WAITS = phrases(r"""
    ^(?:wait|await|hold off|hold on|expect)
    (?:once|after|when|as soon as|if) (?:\S+ ){1,6}(?:arrives?|repl(?:y|ies)|responds?|approve[sd]?
        confirms?|sign(?:s|ed)?|sends?|gets? back|comes?|decide[sd]?|agrees?|grant(?:s|ed)?
        deliver(?:s|ed)?|lands?|ready|available|is back|hear|receive|chosen|released|finishes
        provides?|shares?)
    (?:pending|subject to|after|upon|following) (?:\S+ ){0,2}(?:approval|sign-?off|permission)
    (?:still|yet) to be \w+|to be (?:decided|confirmed|agreed)|tb[dc]
    whichever (?:\S+ ){1,4}(?:picks|chooses)
""")
PRESUMES = phrases(
    "final|chosen|approved|signed|agreed|confirmed|selected|winning|revised|delivered"
)
CONVERSES = words("call phone ring ping text message contact dm")
"""These carry only words, so they presume nothing but someone to reach."""
CONTACTS = CONVERSES | words("email e-mail slack write send tell reply forward")
ASKS = phrases(r"""
    ask(?:ing)?|request(?:ing)?|chas(?:e|er|ing)|remind(?:er|ing)?|nudge|follow[ -]up|escalate
    (?:en|in)quir\w+|apply for|resend|^(?:open|file|raise|log|submit) an? (?:\w+ )?(?:ticket|claim
        case|complaint|query|issue)
""")
SPEAKS_OF = phrases("""
    about|describing|explaining|saying|description|that|whether|status|delay|eta|an update|a date
    (?:to|and) (?:confirm|check|get|find|say)
""")
CALLS_CODE = phrases(r"^(?:call|ping) (?:\S+ ){0,3}(?:api|endpoint|function|server)")
PREPARES = phrases(r"""
    ^(?:list|draft|outline|sketch|note|jot|search|find|look|check|decide|choose|pick(?! up)|compare
        shortlist|measure|propose|count|grep|track|photograph|tabulate|rank|score|tally
        scaffold|locate|cancel|(?:write|put|type|set) (?:down|out))
    ^(?:collect|gather|get|write|make) (?:\S+ ){0,4}(?:quotes|prices|options|questions|examples|pros
        list|checklist|requirements|links|notes|samples|opinions|votes)
    side by side|(?:in|into|to) (?:a|one|the shopping) (?:\w+ )?(?:table|list|comparison)
    calendar|reminder|where the|ready for|reset|mock(?:ed)?|stub(?:bed)?|fake|placeholders?|dummy
    stand-in|temporary|instead
    leav(?:e|ing) (?:\S+ ){1,4}(?:blank|empty|out)|so far|already|except|apart from
    ^(?!replace|swap|switch|migrate)(?:\w+ ){1,4}the old(?!.{0,200} new\b)
    (?:that|which) (?:do|does)(?: not|n't) (?:need|depend)
    (?:to|and) (?:decide|choose|pick|settle)|a (?:poll|vote)
""")
"""Steps that work around an obstacle, or need nothing from it."""
INFORMS = words("""
    weigh time try test taste read visit view price review mark summarise summarize calculate
    estimate benchmark download total
""")
"""These bring a choice nearer."""
OBTAINS = words("buy order borrow hire rent get renew")
"""These make up for a thing that is lacking, but not for a choice that has not been made."""
MAKES = words("add write create generate make set register")
EDITS = MAKES | words("fix update change rename remove delete edit implement run replace")

_REMAKE = r"""^(?:re(?:write|build|design|-?architect|place|factor|structure|organi[sz]e|implement
    decorate|do)|migrate|overhaul|split|port|convert|translate|digiti[sz]e|build|implement|move
    automate|declutter|write|create|develop)"""
_WHOLE = r"""(?:system|code ?base|app|application|platform|product|monolith|site|website|house|home
    company|business|backend|frontend|stack|infrastructure|architecture|book|novel|thesis|archive
    department|service|documentation|flat|database|catalogue|course|curriculum)"""
PROJECTS = phrases(rf"""
    {_REMAKE} (?:\w+ )?(?:entire|whole|complete) (?:\S+ ){{0,2}}(?:{_WHOLE}|module|suite|api|garden)
    {_REMAKE} (?:all|every) (?:of )?(?:our |the )?(?:\S+ )?(?:{_WHOLE}s?|customers?(?= to))
    {_REMAKE} (?:\S+ ){{1,3}}{_WHOLE} (?:\S+ ){{0,2}}(?:from scratch|from the ground up)
    ^(?:rewrite|rebuild|redesign|port) (?:the|our) (?:\S+ )?{_WHOLE}(?: (?:in|to) \S+)?$
    ^(?:write|build|launch|start|found) (?:an?|the|my|our) (?:new )?(?:novel|book|thesis|business
        company|startup|house|operating system|platform)(?! \w)
    ^(?:renovate|remodel|re-?architect|emigrate|move house|get married|lose weight)
""")
BODILY = phrases(r"""
    ^(?:unplug|plug(?! in the \w+ (?:module|library))|mow|vacuum|hoover|mop|wash|iron|shred|staple
        carry|drive to|walk to|cook|water|photograph|photocopy|repaint|paint|hand-deliver)
    (?:post ?box|post office|letterbox|kitchen|fridge|cupboard|cabinet|kerb|curb|reception|envelope
        parcel|server room|front desk|toner|(?:power|network|ethernet) cable)(?=$| (?:to|in|at|on
        from|and|for|with)\b)
    by hand|in person|on paper|paper (?:form|copy|jam)|jammed paper
""")
"""What a coding agent has no hands for. Before another noun, "parcel" may name a program's part."""

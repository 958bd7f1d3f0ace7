"""What keeps a step from starting, and what a step may do in spite of it."""

# ruff: noqa: E501

from stepcheck.clarify.rules.tables import phrases, words

_NOT = r"(?:not|never|yet to|\w{2,6}n'?t|cannot|nobody(?: has)?|no one(?: has)?)(?: \w+){0,2}"
_LACK = r"(?:no|without|lacks?|lost|missing|(?:not|\w{2,6}n'?t) (?:yet )?(?:have|got|been given))"
_ACCESS = (
    r"(?:access|permissions?|credentials?|password|log-?in|keys?|token|rights|approval|sign-?off"
    r"|go-ahead|authori[sz]ation|clearance|licen[cs]e|permit|consent)"
)
_OTHERS = (
    r"(?:team|manager|boss|director|client|customer|vendor|supplier|legal|finance|hr|it|ops|owner"
    r"|landlord|bank|council|agency|lab|partner|procurement|security|admins?|colleague|they|she|he)"
)
_LATER = (
    r"(?:next (?:week|month|year|quarter|\w+day)|in (?:\w+ ){1,2}(?:days|weeks?|fortnight|months?))"
)
_HAPPENS = (
    r"(?:arrives?|repl(?:y|ies)|responds?|approves?|approved|confirms?|signs?|sends?|gets? back"
    r"|comes?|returns?|decides?|decided|agrees?|granted|grants?|delivered|delivers?|lands?|ready"
    r"|available|is back|hear|receive|signed|chosen|released|finishes|provides?|gives?|shares?)"
)
WAITS = phrases(f"""
    ^(?:wait|await|hold off|hold on|expect)
    (?:once|after|when|as soon as|until|if) (?:\\S+ ){{1,6}}{_HAPPENS}(?! (?:an? )?(?:\\d|null|none|nothing|no|error|empty))
    pending (?:\\S+ ){{0,2}}{_ACCESS}|(?:subject to|after|upon|following) (?:\\S+ ){{0,2}}(?:approval|sign-?off)
    (?:still|yet) to be \\w+|to be (?:decided|confirmed|agreed)|tb[dc]|whichever (?:\\S+ ){{1,4}}(?:picks|chooses)
""")
UNDECIDED = phrases(f"""
    {_NOT} (?:decided?|chosen|picked|agreed?|settled|made up)|undecided|still (?:disagree|deciding)
    still (?:arguing|debating|choosing|discussing|torn|split)|torn between|up in the air|tb[dc]
    no (?:decision|agreement)|to be (?:decided|agreed|chosen)|under (?:discussion|debate)
    (?:decision|choice) (?:\\S+ ){{0,4}}(?:pending|open|not|hasn't|isn't)|(?:has|have|needs?) to (?:decide|choose|pick)
    (?:nobody|no one|{_NOT}) (?:has )?(?:said|told (?:us|me)|know) (?:yet )?(?:which|whether)(?= (?:\\S+ ){{1,4}}(?:will|want|to)\\b)
    (?:board|committee|council) (?:meets|decides|votes)
    (?:will|to) (?:decide|choose|vote)|(?:decides|votes) (?:on|next|in|at)
""")
AWAITED = phrases(f"""
    (?:waiting|wait) (?:for|on|to hear)|awaiting|blocked (?:on|by|until)|on hold|on order|back[ -]?order(?:ed)?
    (?:hasn'?t|has not|haven'?t|have not|not been|not yet|yet to)(?: been| yet)? (?:arrived?|come|replied|responded|answered|approved?|shared?|granted|delivered|received?|heard|provided?|issued|released|given|confirmed|supplied|signed)
    (?:he|she|they|who|which) (?:still )?(?:hasn'?t|haven'?t|has not|have not)|hasn'?t (?:sent|set|told|finished)
    (?:isn'?t|aren'?t|not|won'?t be) (?!visible|shown|saved|updated|called)(?:\\w+ ){{0,2}}(?:yet|until|till)|(?:can'?t|cannot|can only) (?:\\S+ ){{1,6}}(?:until|till|before|once|after)
    (?:(?<!guests are )(?<!people are )coming|arrives?|arriving|due to arrive|delivered|ships?|lands?|expected|back|opens?|available) (?:\\w+ )?(?:next|tomorrow|later|in (?:\\w+ ){{1,2}}(?:days|weeks|months?))
    (?:away|on leave|on holiday|on vacation|out of office|closed|off sick|down|offline) (?:until|till|for|all)
    {_LACK} (?:\\S+ ){{0,2}}{_ACCESS}|(?:needs?|requires?) (?:\\S+ ){{0,3}}{_ACCESS} (?:from|first|before)
    still needs? (?:\\S+ ){{0,3}}(?:{_ACCESS}|from)|locked out|{_ACCESS} (?:\\S+ ){{0,3}}(?:pending|expired|revoked|denied)
    only (?:\\S+ ){{1,3}}(?:has|have|holds?|knows?|can) (?:\\S+ ){{0,3}}(?:{_ACCESS}|approve|sign)
    (?:must|has to|have to|needs? to) (?:be )?(?:approved?|sign(?:ed)?|authori[sz]ed?)(?: \\S+){{0,4}} (?:first|before)
    pending (?:review|{_ACCESS})|still (?:with (?:legal|finance|hr|the \\w+)|in the post|in transit|under review|in review|pending)
    {_OTHERS} (?:still )?(?:hasn'?t|haven'?t|ha(?:s|ve) not) (?!been)\\w+|(?:hasn'?t|haven'?t|not) been \\w+ by
    {_OTHERS} (?:must|has to|have to|still needs? to|ha(?:s|ve) yet to) \\w+|only (?:\\S+ ){{0,2}}{_OTHERS} (?:can|has|have|may)
    (?:sends?|closes|opens|publishe[sd]|releases?|issued|announced|handed over|comes?|delivers?) (?:\\S+ ){{0,6}}{_LATER}
    (?:is|are) (?:still )?(?:abroad|unreachable|with (?:a|my|the) {_OTHERS})|not an? (?:admin|member|owner)|no account
    (?:(?:is|are) not|isn'?t|aren'?t) (?:in|back|here|out)(?! \\w)
    (?:is|are) still (?:being \\w+|working on|(?:draw|writ|draft|design|prepar|review|mak|build|edit|check|finish|finali[sz]|negotiat)ing)
    on (?:its|their|the) way|nothing (?:so far|yet|back)|no (?:reply|response|answer|word|sign of)|no (?:\\S+ ){{1,3}}yet
    (?:until|till) (?:next|tomorrow|the end of)|still in (?:the|their|a) queue|(?:can'?t|cannot) find (?:the|my) \\w+
    (?:comes?|arrives?|due|expected) from (?:\\S+ ){{1,3}}(?:at|on|next|in|after)|depends on (?:\\S+ ){{1,4}}(?:first|which|who)
    (?:being|getting) (?:repaired|shipped|delivered|reviewed|printed)|(?:don'?t|do not) have (?:it|them|one)|ha(?:s|ve) promised
    (?:bought|ordered|received) no|out of stock|(?:don'?t|do not) (?:yet )?(?:have|own) (?:an?|the|any) \\w+
    (?:haven'?t|have not|not) (?:yet )?(?:bought|got|ordered)|(?:will|going to) (?:send|e-?mail|post|provide|supply|deliver|share|confirm) (?:it|them|us|me|the)
    (?:we|i) (?:haven'?t|have not) (?:\\S+ ){{0,3}}sent them
""")
NO_CONTACT = phrases(f"""
    (?:{_NOT} know|no idea|not sure|unsure|{_NOT} remember) (?:who|how to (?:reach|contact))(?= (?:\\S+ ){{1,3}}is\\b| to| them| him| her)
    (?:{_LACK}|{_NOT} (?:know|find)) (?:\\S+ ){{0,3}}(?:phone number|contact details|email address|(?:his|her|their) (?:number|address|email))
""")
PRESUMES = phrases(
    "final|chosen|approved|signed|agreed|confirmed|selected|winning|revised|delivered"
)
NOT_YET = phrases(f"yet|still|until|{_LATER}|hasn'?t|has not|nobody has|no one has")
"""Too weak to be an obstacle, unless the action `PRESUMES` that something has been settled."""
CLEARED = phrases("""
    meanwhile|in the meantime|(?:but|though) (?:\\S+ ){0,4}can(?! only)|no longer (?:waiting|blocked)
    (?:i|we) (?:now have|have (?:it|them|access) now|got (?:it|them|access))|(?:can|could) (?:\\S+ ){1,6}(?:now|already|without)
    (?:now|just|finally|already) (?:been )?(?:arrived|approved|granted|decided|signed|replied|came|got|have)
    (?:arrived|came|approved|granted|decided|signed|replied|delivered) (?:\\w+ )?(?:today|yesterday|this morning|now)
    (?:doesn'?t|does not|don'?t|do not) (?:depend|need|block)|not needed
""")
BYGONE = phrases("""
    (?:was|were|had been) (?:still )?(?:waiting|blocked|on hold)[^.;]{0,200}
    (?:crash(?:es)?|fails?|hangs?|breaks?|errors?|exits?|throws?|times out) (?:if|when|whenever) [^.;]{0,200}
""")
"""A wait that is over, and the conditions under which a program goes wrong."""
SETTLED = phrases("""
    ^yes|granted|approved|arrived|decided|chose|go with|going with|settled on|(?:i|we) have
""")
"""In an answer, these lift an obstacle that was told of before."""
NEGATION = phrases(r"no|not|nobody|\w{2,6}n't")
CONTACTS = words("call phone ring email e-mail message text ping contact dm slack write send tell")
CONVERSES = words("call phone ring ping text message contact dm")
"""These carry only words, so they presume nothing but someone to reach."""
LODGES = words("open file raise submit post reply forward")
ASKING = phrases("""
    ask(?:ing)?|request(?:ing)?|chas(?:e|er|ing)|remind(?:er|ing)?|nudge|follow[ -]up|escalate|ticket
    whether|(?:en|in)quir\\w+|(?:status|delay|eta|poll)|apply for
""")
CALLS_CODE = phrases(r"(?:call|ping) (?:\S+ ){0,3}(?:api|endpoint|function|server)")
SPEAKS_OF = phrases(
    "about|describing|explaining|saying|description|for(?! comment| review| approval)|to (?:confirm|check|get|find|say)|that|and confirm"
)
PREPARES = words("""
    list draft outline sketch note jot search find look check buy order borrow decide choose pick
    compare shortlist measure reset mock stub propose count collect gather grep track photograph tabulate
""")
"""Steps that remove an obstacle, or need nothing from it."""
REMAKES = words("""
    rewrite rebuild redesign rearchitect re-architect migrate overhaul replace split port convert
    refactor renovate remodel restructure reorganise reorganize translate digitise digitize build
    implement transform move redo automate reimplement declutter redecorate write create develop
""")
WHOLES = phrases("""
    (?:entire|whole|complete) (?:\\S+ ){0,2}(?:system|codebase|code base|app|application|platform|product|monolith|site|website|house|home|company|business|backend|frontend|stack|infrastructure|architecture|book|novel|thesis|archive|department|organi[sz]ation|service|module|suite|estate|documentation|flat|garden|api|database|catalogue|course|curriculum)
    (?:all|every) (?:of )?(?:our |the )?(?:\\S+ )?(?:services?|systems?|customers?(?= to)|documentation|apps|applications|infrastructure)
    from scratch|from the ground up|company-wide|end to end rewrite
""")
PROJECTS = phrases("""
    ^(?:renovate|remodel|rearchitect|re-architect|emigrate|move house|get married|lose weight)
    ^(?:write|build|launch|start|create|develop|found) (?:an?|my|our) (?:new )?(?:novel|book|thesis|business|company|startup|house|operating system|platform)(?! \\w)
    ^(?:rewrite|rebuild|redesign) (?:the|our) (?:\\S+ )?(?:system|codebase|platform|monolith|backend|frontend|app|website)(?: in \\S+)?$
""")
BODILY = phrases("""
    ^(?:unplug|mow|vacuum|hoover|mop|wash|iron|shred|staple|carry|drive to|walk to|cook|bake|water|photograph|photocopy|repaint|paint|hand-deliver|go to the (?:shop|bank|office))
    post ?box|post office|letterbox|by hand|in person|kitchen|fridge|cupboard|filing cabinet|kerb|curb
    envelope to|parcel|on paper|paper (?:form|copy)|toner|paper jam|jammed paper|server room|(?:power|network|ethernet) cable
""")
"""What a coding agent has no hands for."""
MAKES = words("add write create generate make get renew obtain set register")
EDITS = words("add fix write update change rename remove delete edit implement create run replace")

"""What keeps a step from starting, and what a step may do in spite of it."""

from stepcheck.clarify.rules.tables import phrases, words

_NOT = r"(?:not|never|yet to|\w{2,6}n'?t|cannot|nobody(?: has)?|no one(?: has)?)(?: \w+){0,2}"
_LACK = r"(?:no|without|lacks?|lost|missing|(?:not|\w{2,6}n'?t) (?:yet )?(?:have|got|been given))"
_ACCESS = (
    r"(?:access|permissions?|credentials?|password|log-?in|keys?|token|rights|approval|sign-?off"
    r"|go-ahead|authori[sz]ation|clearance|licen[cs]e|permit|consent)"
)
_OTHERS = (
    r"(?:team|manager|boss|director|client|customer|vendor|supplier|legal|finance|hr|it|ops|owner"
    r"|landlord|bank|council|agency|lab|partner|procurement|security|admins?|colleague|they|she|he"
    r"|designer|accountant|lawyer|solicitor|doctor|editor|reviewer|maintainers?|board|committee"
    r"|contractor|builder|plumber|electrician|insurer|marketing|payroll|school|neighbou?r|author)"
)
_DAY = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july"
    r"|august|september|october|november|december|tomorrow|tonight|the \d{1,2}(?:st|nd|rd|th))"
)
_LATER = (
    r"(?:next (?:week|month|year|quarter|sprint|\w+day)"
    r"|in (?:\w+ ){1,3}(?:days|weeks?|fortnight|months?)|(?:at )?(?:the )?end of (?:the )?month)"
)
_HANDS_OVER = (
    r"(?:send|review|approve|sign|confirm|deliver|supply|provide|share|issue|grant|finali[sz]e"
    r"|finish|publish|release|announce|ring|call|tell|let|get back|drop off|set up)"
)
_HAPPENS = (
    r"(?:arrives?|repl(?:y|ies)|responds?|approves?|approved|confirms?|signs?|sends?|gets? back"
    r"|comes?|returns?|decides?|decided|agrees?|granted|grants?|delivered|delivers?|lands?|ready"
    r"|available|is back|hear|receive|signed|chosen|released|finishes|provides?|gives?|shares?)"
)
WAITS = phrases(rf"""
    ^(?:wait|await|hold off|hold on|expect)
    (?:once|after|when|as soon as|until|if) (?:\S+ ){{1,6}}{_HAPPENS}(?! (?:an? )?(?:\d|null|none
        nothing|no|error|empty))
    pending (?:\S+ ){{0,2}}{_ACCESS}
    (?:subject to|after|upon|following) (?:\S+ ){{0,2}}(?:approval|sign-?off)
    (?:still|yet) to be \w+|to be (?:decided|confirmed|agreed)|tb[dc]
    whichever (?:\S+ ){{1,4}}(?:picks|chooses)
""")
UNDECIDED = phrases(rf"""
    (?:can'?t|cannot) (?:agree|decide|choose)|(?:have|has) yet to (?:decide|choose|pick|agree)
    no (?:\S+ ){{1,3}}(?:has been|is|was) (?:chosen|picked|decided|agreed|fixed|set)
    (?:is|are) (?:still )?(?:split|divided|torn) (?:on|over|between|about)|an open question
    (?:still|is|are) (?:voting|negotiating|weighing)|(?:vote|poll) (?:is still open|closes)
    {_NOT} (?:decided?|chosen|picked|agreed?|settled|made up)|undecided|still (?:disagree|deciding)
    still (?:arguing|debating|choosing|discussing|torn|split)|torn between|up in the air|tb[dc]
    no (?:decision|agreement)|to be (?:decided|agreed|chosen)|under (?:discussion|debate)
    (?:decision|choice) (?:\S+ ){{0,4}}(?:pending|open|not|hasn't|isn't)
    (?:has|have|needs?) to (?:decide|choose|pick)
    (?<!s )(?:nobody|no one|{_NOT}) (?:has )?(?:said|told (?:us|me)|know) (?:yet )?(?:which
        whether)(?= (?:\S+ ){{1,4}}(?:will|want|to)\b)
    (?:board|committee|council) (?:meets|decides|votes)
    (?:will|to) (?:decide|choose|vote)|(?:decides|votes) (?:on|next|in|at)
""")
_PROMISED = rf"""
    (?:said|says|promised) (?:that )?(?:he|she|they)(?:'d|'ll| will| would)
    (?<!i )(?<!we )(?<!have )(?<!'ve )promised (?:\S+ ){{0,4}}(?:for|by)|still owes? (?:me|us)
    {_OTHERS}(?:'ll| will| (?:is|are) (?:going|due) to) {_HANDS_OVER}|(?:is|are) expected from
    {_OTHERS} {_HANDS_OVER}(?:e?s|ing) (?:\S+ ){{0,3}}(?:{_LATER}|(?:on )?{_DAY})
    (?:won'?t|will not|don'?t|doesn'?t) (?!need|expire|have to)(?:\S+ ){{1,6}}(?:until|till)
    (?:abroad|out|gone|shut|locked|frozen|unavailable|booked|embargoed) (?:until|till)
    (?:only|first) (?:opens?|available|issued|sent|released|published|arrives?) (?:on|in|at|after
        once|from)
    (?:takes?|allow) (?:\S+ ){{1,4}}(?:days|weeks) to (?:arrive|come|process|approve|issue|clear)
"""
_IN_OTHER_HANDS = rf"""
    (?:gets?|(?:is|are) being|will be) (?:delivered|shipped|issued
        installed) (?:on |next |in |tomorrow)\w*
    (?:needs?|requires?) (?:\w+ )?(?:approvals|sign-?offs)
    (?:he|she|they)(?:'ll| will) (?:\S+ ){{1,4}}(?:when|once|after)
    (?<!i )(?<!we )still (?:has|have) to \w+
    {_OTHERS} (?:is|are) (?:preparing|translating|designing|drafting|writing|working on|reviewing
        checking|finali[sz]ing|putting together)
    (?:is|are|been|was|were) ordered(?! by| \w+ly)|lead time|(?:he|she|they) (?:has|have) until
    (?:i'm|we're|i am|we|agent) (?:is |are )?(?:isn'?t|aren'?t|not) (?:allowed|authori[sz]ed
        permitted)
    (?:which|that) \w+ (?:hasn'?t|haven'?t|ha(?:s|ve) not)
    (?:announces?|confirms?) (?:it|them|that) (?:in|on|at|next)
    (?:is|are) being (?:processed|renewed|made|fixed|serviced|prepared|drafted|translated|audited
        set up|provisioned|approved)(?! twice| too| wrong| in| with| as| \w+ly)
    (?:request|ticket|application) (?:\S+ ){{0,4}}(?:still open|unanswered|outstanding|in (?:the
        their|a) queue)
    (?:lent|loaned) (?:\S+ ){{1,3}}to|(?:has|have) borrowed|sold out
    at the (?:repairer'?s?|menders|repair shop)
    in for (?:repair|a service)
    (?:gone|sent) (?:off )?(?:for|to be) (?:repair|repaired|signed|approval)
    needs? (?:the |an? )(?:\S+ ){{1,3}}from {_OTHERS}
    {_OTHERS} (?:holds?|keeps?) the (?:only )?(?:\S+ )?{_ACCESS}
    (?:asked|requested|applied) (?:\S+ ){{0,8}}(?:but|and) (?:\S+ ){{0,2}}(?:nothing|no|not
        \w{{2,6}}n't)
    (?:i|we) (?:haven'?t|have not) been (?:told|sent|invited|added to|assigned)
    (?:nobody|no one) has (?:\w+ )?(?:approved|granted|(?:sent|given|told) (?:me|us))
"""
AWAITED = phrases(rf"""
    {_PROMISED.strip()}
    {_IN_OTHER_HANDS.strip()}
    (?:(?:waiting|wait) (?:for|on|to hear)|awaiting)(?! (?:me|my (?:approval|review|signature|reply
        answer))\b)
    blocked (?:on|by|until)|on hold|on order
    back[ -]?order(?:ed)?
    (?:hasn'?t|has not|haven'?t|have not|not been|not yet|yet to)(?: been| yet)? (?:arrived?|come
        replied|responded|answered|approved?|shared?|granted|delivered|received?|heard|provided?
        issued|released|given|confirmed|supplied|signed)
    (?:he|she|they|who|which) (?:still )?(?:hasn'?t|haven'?t|has not|have not)
    hasn'?t (?:sent|set|told|finished)
    (?:isn'?t|aren'?t|not|won'?t be) (?!visible|shown|saved|updated|called)(?:\w+ ){{0,2}}(?:yet
        until|till)
    (?:can'?t|cannot|can only) (?:\S+ ){{1,6}}(?:until|till|before|once|after)
    (?:coming|arrives?|arriving|due to arrive|delivered|ships?
        lands?|expected|(?<!due )back|opens?|available) (?:\w+ )?(?:next|tomorrow|later
        in (?:\w+ ){{1,2}}(?:days|weeks|months?))
    (?:away|on leave|on holiday|on vacation|out of office|closed|off sick|down|offline) (?:until
        till|for|all)
    (?:{_LACK}(?<!lacks)(?<!lack) (?:\S+ ){{0,2}}|lacks? (?:\w+ )?(?!keys)){_ACCESS}
    (?:needs?|requires?) (?:\S+ ){{0,3}}{_ACCESS} (?:from|first|before)
    still needs? (?:\S+ ){{0,3}}(?:{_ACCESS}|from)|locked out
    {_ACCESS} (?:\S+ ){{0,3}}(?:pending|expired|revoked|denied)
    only (?:\S+ ){{1,3}}(?:has|have|holds?|knows?|can) (?:\S+ ){{0,3}}(?:{_ACCESS}|approve|sign)
    (?:must|has to|have to|needs? to) (?:be )?(?:approved?|sign(?:ed)?
        authori[sz]ed?)(?: \S+){{0,4}} (?:first|before)
    pending (?:review|{_ACCESS})
    still (?:with (?:legal|finance|hr|the \w+)|in the post|in transit|under review|in review
        pending)
    {_OTHERS} (?:still )?(?:hasn'?t|haven'?t|ha(?:s|ve) not) (?!been)\w+
    (?:hasn'?t|haven'?t|not) been \w+ by
    {_OTHERS} (?:must|has to|have to|still needs? to|ha(?:s|ve) yet to) \w+
    only (?:\S+ ){{0,2}}{_OTHERS} (?:can|has|have|may)
    (?:sends?|closes|opens|publishe[sd]|releases?|issued|announced|handed over|comes?
        delivers?) (?:\S+ ){{0,6}}{_LATER}
    (?:is|are) (?:still )?(?:abroad|unreachable|with (?:a|my|the) {_OTHERS})
    not an? (?:admin|member|owner)|no account
    (?:(?:is|are) not|isn'?t|aren'?t) (?:in|back|here|out)(?! \w)
    (?:is|are) still (?:being \w+|working on|(?:draw|writ|draft|design|prepar|review|mak|build|edit
        check|finish|finali[sz]|negotiat)ing)
    on (?:its|their|the) way|nothing (?:so far|yet|back)|no (?:reply|response|answer|word|sign of)
    no (?:\S+ ){{1,3}}yet
    (?:until|till) (?:next|tomorrow|the end of)|still in (?:the|their|a) queue
    (?:can'?t|cannot) find (?:the|my) \w+
    (?:comes?|arrives?|due|expected) from (?:\S+ ){{1,3}}(?:at|on|next|in|after)
    depends on (?:\S+ ){{1,4}}(?:first|which|who)
    (?:being|getting) (?:repaired|shipped|delivered|reviewed|printed)
    (?:don'?t|do not) have (?:it|them|one)|ha(?:s|ve) promised
    (?:bought|ordered|received) no|out of stock
    (?:don'?t|do not) (?:yet )?(?:have|own) (?:an?|the|any) \w+
    (?:haven'?t|have not|not) (?:yet )?(?:bought|got|ordered)
    (?:will|going to) (?:send|e-?mail|post|provide|supply|deliver|share|confirm) (?:it|them|us|me
        the)
    (?:we|i) (?:haven'?t|have not) (?:\S+ ){{0,3}}sent them
""")
NO_CONTACT = phrases(rf"""
    (?:{_NOT} know|no idea|not sure|unsure|{_NOT} remember) (?:who|how to (?:reach
        contact))(?= (?:\S+ ){{1,3}}is\b| to| them| him| her)
    (?:{_LACK}|{_NOT} (?:know|find)) (?:[\w'-]+ ){{0,3}}(?:phone number|contact details
        email address|(?:his|her|their) (?:number|address|email))
""")
PRESUMES = phrases(
    "final|chosen|approved|signed|agreed|confirmed|selected|winning|revised|delivered"
)
NOT_YET = phrases(f"yet|still|until|{_LATER}|hasn'?t|has not|nobody has|no one has|don't know")
"""Too weak to be an obstacle, unless the action `PRESUMES` that something has been settled."""
CLEARED = phrases(r"""
    meanwhile|in the meantime|(?:but|though) (?:\S+ ){0,4}can(?! only)
    no longer (?:waiting|blocked)
    (?:i|we) (?:now have|have (?:it|them|access) now|got (?:it|them|access))
    (?:can|could) (?:\S+ ){1,6}(?:now|already|without)
    (?:now|just|finally|already) (?:been )?(?:arrived|approved|granted|decided|signed|replied|came
        got|have)
    (?:arrived|came|approved|granted|decided|signed|replied|delivered) (?:\w+ )?(?:today|yesterday
        this morning|now)
    (?:doesn'?t|does not|don'?t|do not) (?:depend|need|block)|not needed
""")
AT_HAND = phrases(r"""
    (?:i|we) (?:do |already |also )?(?:have|know|kept)(?! (?:to|asked|requested|applied|been
        \w+ed)\b)
    (?:is|are) (?:all |already )?(?:\w+(?:ed|ing) )?(?:in|on|at|under|by) (?:my|our|the
        online)(?! (?:post|way|queue|air|shop|repair))
    (?:is|are) (?:here|installed|to hand|at hand)
""")
"""Told after an obstacle, these give what the step can be begun with."""
BYGONE = phrases(r"""
    (?:guests?|visitors?|people|family|parents|in-laws|friends|relatives|auditors?|inspector
        starter) (?:\w+ )?(?:arrives?|arriving|comes?|coming)
    (?:was|were|had been) (?:still )?(?:waiting|blocked|on hold)[^.;]{0,200}
    (?:crash(?:es)?|fails?|hangs?|breaks?|errors?|exits?|throws?|times out) (?:if|when
        whenever) [^.;]{0,200}
""")
"""A visit to prepare for, a wait that is over, and the conditions in which a program fails."""
SETTLED = phrases("""
    ^yes|granted|approved|arrived|decided|chose|go with|going with|settled on|(?:i|we) have
""")
"""In an answer, these lift an obstacle that was told of before."""
WHICH = phrases("^which|chosen|decided|picked")
"""A plain answer to such a question is the choice."""
NEGATION = phrases(r"no|not|nobody|\w{2,6}n't")
CONTACTS = words(
    "call phone ring email e-mail message text ping contact dm slack write send resend tell"
)
CONVERSES = words("call phone ring ping text message contact dm")
"""These carry only words, so they presume nothing but someone to reach."""
LODGES = words("open file raise submit post reply forward")
ASKING = phrases(r"""
    ask(?:ing)?|request(?:ing)?|chas(?:e|er|ing)|remind(?:er|ing)?|nudge|follow[ -]up|escalate
    ticket|whether|(?:en|in)quir\w+|(?:status|delay|eta|poll)|apply for
""")
CALLS_CODE = phrases(r"(?:call|ping) (?:\S+ ){0,3}(?:api|endpoint|function|server)")
SPEAKS_OF = phrases("""
    about|describing|explaining|saying|description|for(?! comment| review| approval)
    to (?:confirm|check|get|find|say)|that|and confirm
""")
PREPARES = words("""
    list draft outline sketch note jot search find look check decide choose pick compare shortlist
    measure reset mock stub propose count grep track photograph tabulate brainstorm flip rank score
    tally scaffold resend chase locate
""")
"""Steps that remove an obstacle, or need nothing from it."""
INFORMS = words("""
    weigh time try test taste read visit view price review mark summarise summarize calculate
    estimate benchmark download
""")
"""These bring a choice nearer."""
OBTAINS = words("buy order borrow hire rent")
"""These make up for a thing that is lacking, but not for a choice that has not been made."""
GROUNDWORK = phrases(r"""
    ^(?:write|put|type|set) (?:down|out)
    ^(?:collect|gather|get|write|make) (?:\S+ ){0,4}(?:quotes|prices|options|questions|examples|pros
        list|checklist|requirements|links|notes|samples|opinions|votes)
    side by side|in(?:to)? (?:a|one) (?:\w+ )?(?:table|list|comparison)|pros and cons|placeholders?
    dummy|stand-in|^(?!replace|swap|switch|migrate|move)\w+ (?:\w+ )?the old(?!.{0,200} new\b)
    (?:against|with|using) (?:a |the )?(?:mock|mocked|stub|stubbed|fake|sample)
    leav(?:e|ing) (?:\S+ ){1,4}(?:blank|empty|out)
    so far|already (?:received|arrived|here|have|in hand)|except|apart from
    (?:that|which) (?:do|does)(?: not|n't) (?:need|depend)
    (?:to|and) (?:decide|choose|pick|settle)|a (?:poll|vote)
""")
"""What an action says when it works around the obstacle, or towards a choice."""
REMAKES = words("""
    rewrite rebuild redesign rearchitect re-architect migrate overhaul replace split port convert
    refactor renovate remodel restructure reorganise reorganize translate digitise digitize build
    implement transform move redo automate reimplement declutter redecorate write create develop
""")
WHOLES = phrases(r"""
    (?:entire|whole|complete) (?:\S+ ){0,2}(?:system|codebase|code base|app|application|platform
        product|monolith|site|website|house|home|company|business|backend|frontend|stack
        infrastructure|architecture|book|novel|thesis|archive|department|organi[sz]ation|service
        module|suite|estate|documentation|flat|garden|api|database|catalogue|course|curriculum)
    (?:all|every) (?:of )?(?:our |the )?(?:\S+ )?(?:services?|systems?|customers?(?= to)
        documentation|apps|applications|infrastructure)
    from scratch|from the ground up|company-wide|end to end rewrite
""")
PROJECTS = phrases(r"""
    ^(?:renovate|remodel|rearchitect|re-architect|emigrate|move house|get married|lose weight)
    ^(?:write|build|launch|start|create|develop|found) (?:an?|my|our) (?:new )?(?:novel|book|thesis
        business|company|startup|house|operating system|platform)(?! \w)
    ^(?:rewrite|rebuild|redesign) (?:the|our) (?:\S+ )?(?:system|codebase|platform|monolith|backend
        frontend|app|website)(?: in \S+)?$
""")
BODILY = phrases("""
    ^(?:unplug|mow|vacuum|hoover|mop|wash|iron|shred|staple|carry|drive to|walk to|cook|bake|water
        photograph|photocopy|repaint|paint|hand-deliver|go to the (?:shop|bank|office))
    post ?box|post office|letterbox|by hand|in person|kitchen|fridge|cupboard|filing cabinet|kerb
    curb
    envelope to|parcel|on paper|paper (?:form|copy)|toner|paper jam|jammed paper|server room
    (?:power|network|ethernet) cable
""")
"""What a coding agent has no hands for."""
MAKES = words("add write create generate make get renew obtain set register")
EDITS = words("add fix write update change rename remove delete edit implement create run replace")

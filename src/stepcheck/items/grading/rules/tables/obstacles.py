"""How one clause of a source tells of an obstacle, or of the way being clear."""

from stepcheck.items.grading.rules.tables import phrases

_NOT = r"(?:not|never|yet to|\w{2,6}n'?t|cannot|nobody(?: has)?|no one(?: has)?)(?: \w+){0,2}"
_HAS_NOT = r"(?:ha(?:s|ve)(?:n'?t| not| yet to)(?: yet)?)"
_WE = r"(?:^|(?:i|we|agent)(?:'m|'re|'ve| am| are| is| have| has)? )(?:still )?"
"""Notes leave out the subject when it is their writer."""
_NOT_WE = r"(?<!^)(?<!\bi )(?<!\bwe )(?<!\bi still )(?<!\bwe still )(?<!^still )"
_PARTY = r"""(?:they|she|he|who|team|manager|boss|director|client|customer|vendor|supplier|legal
    finance|hr|ops|owner|landlord|bank|council|agency|lab|partner|procurement|security|admin|board
    colleague|designer|accountant|lawyer|solicitor|doctor|editor|reviewer|maintainer|committee
    contractor|builder|plumber|electrician|insurer|marketing|school|neighbou?r|author|translator
    auditor|broker|buyer|seller|support)s?"""
_ACCESS = r"""(?:access|permissions?|credentials?|password|log-?in|keys?|token|rights|approvals?
    sign-?offs?|go-ahead|authori[sz]ation|clearance|licen[cs]e(?! \w)|permit|consent|account)"""
_HANDS_OVER = r"""(?:(?:send|sent|e-?mail|approv|authori[sz]|sign|confirm|deliver|suppl[yi]|provid
    shar|issu|grant|finali[sz]|publish|releas|announc|told|tell|giv|repl[yi]|respond|answer|arriv
    com|ship|ring|get back|review)(?:e|e?s|e?d|en|ing)?)"""
_MAKING = r"""(?:draw|writ|draft|design|prepar|review|mak|build|edit|check|finish|finali[sz]|work
    translat|process|putt|look)ing"""
_LATER = r"""(?:next \w+|tomorrow|later|in (?:\w+ ){1,3}(?:days|weeks?|fortnight|months?)
    on (?:\w{3,6}day|the \d\d?\w\w|the last)|end of (?:the )?\w+|month end|in (?:january
    february|march|april|may|june|july|august|september|october|november|december|spring|autumn))"""

LATER = phrases(_LATER)
UNDECIDED = phrases(rf"""
    {_NOT} (?:decided?|choose|chosen|pick(?:ed)?(?! up)|agreed|agree on|settled? on|made up)
    (?:can'?t|cannot) agree
    no (?:\S+ ){{1,3}}(?:has been|is|was) (?:chosen|picked|decided|agreed|fixed)
    (?:still|is|are) (?:disagree|deciding|arguing|debating|choosing|discussing|voting|negotiating)
    (?:split|divided|torn) (?:on|over|between|about) (?:wh\w+|the)|torn between
    undecided|up in the air|tb[dc]|no (?:decision|agreement)|under (?:discussion|debate)
    open question|(?:decision|choice|vote) (?:\S+ ){{0,4}}(?:pending|open|not|hasn't|isn't)
    (?:will|(?:has|have|needs?) to|to be) (?:decided?|choose|chosen|agreed|vote)
    (?:board|committee|council) (?:meets|decides|votes)|(?:decides|votes) (?:on|next|in|at)
    {_NOT} (?:said|told (?:us|me)|know) (?:which|whether)(?= (?:\S+ ){{1,4}}(?:will|want|to)\b)
""")
_WAITING = rf"""
    {_WE}(?:been )?(?:waiting(?! list| room)|awaiting)|blocked (?:on|until)|{_WE}blocked
    on hold(?! \w)
    (?:awaiting|pending|waiting (?:for|on)) (?!my )(?:\S+ ){{0,2}}(?:{_ACCESS}|{_PARTY})
    (?:still|is|are) pending|still (?:under|in) review
    (?:request|ticket|application) (?:\S+ ){{0,4}}(?:still open|queue|pending)
    nothing (?:so far|yet|back)|no (?:reply|answer|word|sign of)|still owes? (?:me|us)
    {_WE}{_HAS_NOT} (?:heard|received|got|bought|ordered|been (?:given|told|sent|granted|added))
    (?:can'?t|cannot|can only|won'?t|(?:is|are)n'?t|not) (?!need|expire|due
        have to)(?:\S+ ){{1,6}}(?:until|till|(?<!than )once)(?! you| the user)
    (?:do|does)n'?t (?:{_HANDS_OVER}|open|start|get) (?:\S+ ){{0,4}}(?:until|till)
"""
_ANOTHERS_TURN = rf"""
    {_NOT_WE}{_HAS_NOT} {_HANDS_OVER}|{_PARTY} (?:still )?{_HAS_NOT}(?! been| seen| had| got
         received)
    which (?:\w+ ){{1,2}}{_HAS_NOT}|{_HAS_NOT} been \w+ by
    (?:not|{_HAS_NOT} been|no(?:body| \w+) has) (?:yet |been )?(?:approved|granted|delivered
        issued|confirmed|arrived|signed off|provided|supplied)
    {_NOT_WE}(?:must|(?:has|have|needs?) to) (?:approve|be approved|authori[sz]e|sign|review)
    {_PARTY} (?:must|(?:has|have|needs?) to) (?:\S+ ){{1,5}}(?:first|before)
    {_NOT_WE}still (?:(?:has|have) to|{_HAS_NOT})|(?:he|she|they) (?:has|have) until
    {_PARTY}(?:'ll|'d| will| would| (?:is|are) (?:going|due) to) (?:{_HANDS_OVER}|\w+ (?:when|once))
    (?:going to|^will) {_HANDS_OVER}|{_NOT_WE}(?<!have )promised
    (?:{_PARTY} (?:is|are)|{_NOT_WE}(?:is|are) still) (?:{_MAKING}|sending)
    (?:is|are) still being \w+
"""
_NO_WAY_IN = rf"""
    {_WE}(?:no|lacks?|lost|(?:do|does)(?:n'?t| not) have) (?:\S+ ){{0,2}}{_ACCESS}
    (?:needs?|requires?) (?:\S+ ){{0,3}}(?:{_ACCESS} (?:from|before)|approvals
        from (?:the )?{_PARTY})
    still needs? (?:\S+ ){{0,3}}{_ACCESS}|locked out
    {_ACCESS} (?:\w+ ){{0,2}}(?:pending|revoked|needed|deactivated)|(?:my
        our) \w* ?{_ACCESS} expired
    only (?:\S+ ){{1,3}}(?:has|have|holds?|knows?|with) (?:\S+ ){{0,3}}{_ACCESS}
    only (?:\S+ ){{0,2}}{_PARTY} (?:can|has|have|may)
    (?:{_WE}|agent )(?:isn'?t|aren'?t|not) (?:allowed|authori[sz]ed|permitted|an? (?:admin|member))
    (?:away|abroad|on \w+|out of office|off sick|down|closed|shut
        frozen) (?:for \w+ )?(?:until|till)
    (?:is|are|\w+'s) (?:abroad|on leave|on holiday|on vacation)|until next
"""
AWAITED = phrases(f"{_WAITING.strip()}\n{_ANOTHERS_TURN.strip()}\n{_NO_WAY_IN.strip()}")
"""These hold up the task as a whole."""
ABSENT = phrases(rf"""
    (?<!to )(?<!to be )(?<!must )(?<!should )(?:{_HANDS_OVER}|opens?|lands?|ready|available
        expected|on sale|due (?:from|in)) (?:\S+ ){{0,5}}{_LATER}
    (?:takes?|needs?) (?:\S+ ){{1,3}}(?:days|weeks?) to \w+|lead time
    (?:on|back)[ -]?order(?:ed)?|ordered(?! by| \w+ly| the| an?\b)|sold out
    on (?:its|their|the) way|in transit|in the post|(?:in |off )?for repair
    (?:is|are) (?:still )?with (?:\w+ ){{0,2}}{_PARTY}|(?:lent|loaned) (?:\S+ ){{1,3}}to
    (?:is|are) being (?:process|renew|repair|fix|servic|prepar|print|review|shipp|translat)ed(?! \w)
    (?:is|are)(?: not|n'?t) (?:(?:in|back|here|out)(?: yet)?|(?:ready|live|available) yet)$
    (?:we're|i'm|we are|run|ran) out of|out of stock
    {_WE}(?:(?:do(?:n'?t| not) (?:yet )?(?:have|own)|can'?t find|cannot find) \w+|have no|bought no)
    {_WE}no (?:\S+ ){{1,3}}(?:yet|either)|no spares?|(?:can'?t|cannot) (?:\S+ ){{1,4}}without
""")
"""These hold up only a step that names the thing."""
OUR_TURN = phrases(rf"""
    (?:i|we) (?:still )?(?:{_HAS_NOT}|have to) (?!heard|had|received|got|seen)\w+
    (?:can'?t|cannot|won'?t|away|closed) (?:\S+ ){{0,4}}(?:until|till) \w+
""")
NO_CONTACT = phrases(rf"""
    (?:{_NOT} (?:know|remember)|no idea|not sure|unsure) (?:who|how to (?:reach
        contact))(?= (?:\S+ ){{1,3}}is\b| to| them| him| her)
    (?:no|lost|{_NOT} (?:have|know|find)) (?:[\w'-]+ ){{0,3}}(?:phone number|contact details
        email address|(?:his|her|their) (?:number|address|email))
""")
NOT_YET = phrases(f"yet|still|until|{_LATER}|{_HAS_NOT}|nobody has|no one has|don't know")
"""Too weak to be an obstacle, unless the action presumes that something has been settled."""

NO_OBSTACLE = phrases(r"""
    (?:was|were|had been) (?:still )?(?:waiting|blocked|on hold)
    (?:crash(?:es)?|fails?|hangs?|breaks?|errors?|exits?|throws?|times out) (?:if|when|whenever)
    (?:guest|visitor|friend|parent|relative)s? (?:\w+ )?(?:arriv|com)\w+
""")
"""A wait that is over, the conditions in which a program fails, and a visit to prepare for."""
CLEARED = phrases(r"""
    meanwhile|in the meantime|either way|anyway|no longer (?:waiting|blocked)
    (?:i|we) (?:now have|can(?! only))|(?:now|just|finally|already) (?:been )?(?:\w+ed|came|got
        have)
    (?:(?!ordered|asked|applied|requested)\w+ed|came|got) (?:\w+ )?(?:today|yesterday|this morning
        now)
    ^(?:we |i )?(?:went with|going with|chose|settled on)
    (?:doesn'?t|does not|don'?t|do not) (?:depend|need|block)|not needed
""")
AT_HAND = phrases(r"""
    ^(?:i |we )?(?:do |already |also )?(?:have|know|kept)(?! (?:to|been|\w+ed)\b)
    (?:is|are|\w+'s) (?:all |already )?(?:\w+(?:ed|ing) )?(?:(?:in|on|at|under|by) (?:my|our|the)
        here|ready|online|installed|to hand|at hand)
""")
UNSETTLED = phrases(r"no|not|nobody|nothing|none|\w{2,6}n't|still|yet|soon|will|\w+'ll|dunno")

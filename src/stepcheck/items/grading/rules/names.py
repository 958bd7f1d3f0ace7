"""Names, numbers and tools: those that need a source, and those that anyone may use."""

from stepcheck._language.english import words
from stepcheck.items.grading.rules.english import phrases

EXTENSIONS = words("""
    ts tsx js jsx mjs cjs json jsonl md mdx sql yaml yml toml sh css scss html txt csv tsv plist
    lock py swift rs go java kt rb php c h cc cpp hpp cs vue svelte xml ini cfg conf env log rst tf
    proto ipynb bat ps1 exe db sqlite doc docx xls xlsx xlsm ppt pptx pdf odt ods odp rtf pages
    numbers key png jpg jpeg gif svg psd mp3 mp4 mov wav zip tar gz tgz bak pem eml ics com org net
    io dev
""")
FOLDERS = words("""
    src docs tests test scripts apps runs dist public packages templates tools lib bin config build
""")
PROGRAMS = words("""
    git gh npm npx pnpm yarn pip uv pytest tox mypy ruff eslint cargo docker kubectl helm terraform
    ansible mvn gradle rsync curl wget ssh psql systemctl brew apt python python3 jest vitest
    webpack
""")
PRODUCTS = PROGRAMS | words("""
    jira trello asana salesforce hubspot github gitlab jenkins sentry datadog grafana redis postgres
    postgresql mysql mongodb kafka kubernetes nginx aws azure dropbox gmail whatsapp paypal
    quickbooks xero figma mailchimp sharepoint powerpoint photoshop amazon ebay google linkedin
    zendesk
""")
GENERIC = words("""
    i i'm i've i'll i'd action plan decision operator pr mr cli api ui ux url id ci cd qa pdf csv
    json yaml xml html css sql http https ok faq hr it tv usb wi-fi wifi sms dm am pm eta readme
    todo sent inbox drafts outbox trash downloads desktop done draft paid closed open merged
    approved submitted true false none null get post put delete cpu ram gb mb db dns vpn pin rsvp cv
    pc os cc a4 utf-8 settings save send submit notes calendar internet english task step error pass
    fail passed png jpeg zip ssl tls ip qr vat atm asap head yyyy-mm-dd preferences
""")
CALENDAR = words("""
    monday tuesday wednesday thursday friday saturday sunday january february april june july august
    september october november december
""")
UNITS = dict(
    zip(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
        ninety""".split(),
        [*range(20), *range(20, 100, 10)],
        strict=True,
    )
)
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1_000_000}
IMPLIED = {
    "twice": "2", "both": "2", "pair": "2", "couple": "2", "second": "2", "third": "3",
    "thrice": "3", "fourth": "4", "fifth": "5", "week": "7", "fortnight": "14", "noon": "12",
    "half": "50", "hour": "60",
}  # fmt: skip
MEASURES = words("""
    second seconds minute minutes hour hours day days week weeks month months year years percent
    pounds dollars euros times retries attempts am pm o'clock
""")
COUNTS_BACK = words("the all these those top least")
"""Before a small number, these count things already spoken of, or only bound the step."""
OWN_COUNT = phrases(r"""
    ^(?:write|draft|list|jot|type|sketch|shortlist|pick|note|copy) (?:\w+ ){0,3}?(?:three|four
        five|ten)(?! (?:days|weeks|hours|minutes|pounds|dollars|euros|percent|hundred|thousand))
""")
"""How many ideas to write down is the step's own choice, not a fact."""
STATUS_WORDS = words("http status returns return responds answers gives gets")
RUNS = words("run execute rerun re-run invoke")
NOT_PROGRAMS = words("""
    tests test unit integration migrations migration backup backups lint linter full payroll water
    errands diagnostics benchmarks checks two three one again locally and both existing new hot
    cold warm
""")
ONLY_PRODUCTS = words("slack skype venmo")
"""As an action's verb, each still names a product."""
ROLES = words("client customer manager boss supplier vendor support reviewer server user recipient")
DEEDS_OF_PEOPLE = words(
    "replies confirms approves signs responds agrees acknowledges answers emails"
)
PRESUMED = phrases("""
    (?<=the )(?:agreed|promised|negotiated|prepaid|usual)|(?<=as )(?:agreed|promised|discussed)
    (?:(?<=that )|(?<=which ))(?:came|arrived)
    (?:(?<= he )|(?<= she )|(?<= they ))(?:mentioned|recommended|quoted|promised|offered|suggested)
""")
"""Words that tell of something that has happened, which only the source can know."""
CONVERSIONS = {
    "second": (1000,), "minute": (60, 60_000), "hour": (60, 3600), "day": (24, 86_400),
    "week": (7,), "year": (12, 365), "kg": (1000,), "kilo": (1000,), "km": (1000,),
    "litre": (1000,), "liter": (1000,), "metre": (100, 1000), "meter": (100, 1000), "cm": (10,),
    "gb": (1000, 1024), "mb": (1000, 1024, 1 << 20), "m": (100, 10**6), "million": (10**6,),
    "k": (1000,), "thousand": (1000,), "bn": (10**9,), "billion": (10**9,),
}  # fmt: skip
"""By what a number is multiplied when it is given in a smaller unit, or written out."""
HTTP_STATUSES = words("200 201 204 301 302 400 401 403 404")

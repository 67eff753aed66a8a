"""What the generated lecture is about: imaginary projects, and the kinds of fact told about them."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Topic:
    name: str
    paraphrase: str
    background: str


@dataclass(frozen=True)
class FactKind:
    spoken: str
    written: str
    question: str
    draw: Callable[[Random], str]


_TOPICS = """
tidal turbine|generator driven by the tides|Moving seawater is dense, so a small rotor yields a lot.
seed vault|store of crop seeds|Cold, dry shelves keep old varieties of wheat alive for centuries.
cable car|aerial gondola line|Cabins glide over the gorge and spare commuters a winding road.
desalination plant|facility that makes seawater drinkable|Membranes hold back salt under great pressure.
radio telescope|dish that listens to space|Faint signals from distant galaxies drown in phone chatter.
fish ladder|passage for migrating salmon|A staircase of pools leads around the dam.
glass furnace|kiln that melts glass|Once it is lit, it must never be allowed to cool.
night train|overnight rail service|Passengers fall asleep in one country and wake in another.
rooftop farm|vegetable plot on top of a building|Wet soil is heavy, so the beams came first.
flood barrier|defence against high water|Steel gates rest on the river bed until a storm arrives.
weather balloon|airborne forecasting probe|It swells as it climbs, and finally bursts.
mobile library|travelling book service|Remote villages get fresh reading without a long journey.
paper mill|factory that turns pulp into sheets|Fibres can be recycled only a handful of times.
ice breaker|ship that clears frozen channels|Its bow rides up and crushes the floes from above.
solar kitchen|canteen that cooks with sunlight|Curved mirrors bring a pot to the boil without fuel.
bee sanctuary|refuge for pollinators|Wild flowers bloom in sequence from spring until autumn.
canal lock|chamber that lifts barges|Gravity does the lifting, and no pump is needed.
wind tunnel|aerodynamic test facility|Threads of smoke reveal where the flow breaks away.
coral nursery|reef restoration site|Broken fragments grow quickly when hung from ropes.
clock tower|belfry that tells the time|A pendulum runs slow in summer because metal expands.
salt mine|underground salt works|The dry galleries also make an excellent archive.
cargo drone|unmanned delivery aircraft|Medicine reaches the islands in minutes.
concert organ|pipe instrument in the music hall|The deepest notes are felt rather than heard.
avalanche fence|barrier against sliding snow|Holding the slope still is easier than stopping it.
cheese cellar|dairy ripening room|Each wheel is turned and brushed by hand.
bicycle bridge|river crossing for cyclists|Gentle ramps matter more to riders than a short route.
earthquake simulator|seismic shaking table|Model houses are rattled until their joints give way.
olive press|machine that extracts oil from olives|Fruit must be crushed within hours of the harvest.
lighthouse|coastal beacon for ships|Rings of prisms gather one lamp into a single beam.
compost yard|site where food waste rots down|Microbes heat the heaps enough to kill weeds.
film archive|collection of old movie reels|Early stock is flammable and decays on the shelf.
harbour crane|hoist that unloads containers|The hard part is to stop the load from swinging.
geothermal well|borehole that taps underground heat|Hot brine comes up, and cooled brine goes back.
owl hospital|clinic for injured night birds|Most patients were hit by cars while hunting.
textile loom|weaving machine|Punched cards once told it which threads to raise.
research submarine|deep diving science vessel|A sphere is the best shape to resist the ocean.
ski jump|winter sports ramp|The landing hill follows the curve of the flight.
tea plantation|estate that grows tea|Pickers take only the bud and the youngest leaves.
battery depot|electricity storage site|It charges at noon and feeds the grid after dark.
puppet theatre|marionette stage|A single figure may hang from a dozen strings.
fog collector|net that harvests mist|Droplets cling to the mesh and trickle into a gutter.
brick factory|works that fires clay blocks|Iron in the earth decides the final shade.
planetarium|dome that projects the stars|City children often meet the Milky Way here first.
river ferry|boat that shuttles between the banks|The current itself pushes the hull along a wire.
mushroom tunnel|underground fungus farm|Darkness and steady damp suit the crop perfectly.
printing workshop|letterpress studio|Every letter is set backwards, one piece at a time.
rescue helicopter|emergency rotor aircraft|Thin mountain air leaves little power for hovering.
butterfly house|tropical insect pavilion|Caterpillars are fussy and accept only one plant.
"""
TOPICS = [Topic(*line.split("|")) for line in _TOPICS.strip().splitlines()]


def _number(low: int, high: int, step: int = 1) -> Callable[[Random], str]:
    return lambda random: f"{random.randrange(low, high, step):,}"


def _one_of(words: str) -> Callable[[Random], str]:
    return lambda random: random.choice(words.split())


def _year(random: Random) -> str:
    return str(random.randrange(1952, 2020))


def _code(random: Random) -> str:
    return f"{''.join(random.sample('FHJKQRSW', 2))}-{random.randrange(21, 99)}"


_CITIES = _one_of("Lisbon Oslo Toronto Glasgow Madrid Vienna Dublin Chicago Hamburg Singapore Sydney Prague")
_COUNTRIES = _one_of("Norway Brazil Japan Canada Portugal Kenya Finland Mexico Poland Egypt Belgium Vietnam")
_NICKNAMES = _one_of("Falcon Juniper Lantern Marble Compass Walrus Thistle Anchor Pebble Comet Badger Velvet")
_PASSWORDS = _one_of("pineapple trumpet glacier umbrella cinnamon giraffe volcano pyramid tomato saddle")
_COLOURS = _one_of("orange purple yellow turquoise silver crimson green pink brown white")
_MONTHS = _one_of("January February March April June July August September October November December")
_DAYS = _one_of("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
_METALS = _one_of("copper titanium bronze nickel brass zinc platinum pewter")

# Each kind as it is said, as a slide shows it, and as it is asked about. {t} is the topic and {v} the value.
_KINDS = [
    ("Building it cost {v} euros in total.", "Construction cost: {v} euros",
     "What was the price of setting up the {t}, in euros?", _number(120_000, 980_000, 1000)),
    ("The {t} employs {v} people at present.", "Staff: {v} employees",
     "How many workers does the {t} have?", _number(21, 190)),
    ("It first went into service in {v}.", "In service since {v}",
     "In which year did the {t} start operating?", _year),
    ("Its permit carries the code {v}.", "Permit code: {v}",
     "What is the licence reference of the {t}?", _code),
    ("Spare parts are shipped to us from {v}.", "Spare parts shipped from {v}",
     "Which city supplies replacement components for the {t}?", _CITIES),
    ("The crew have nicknamed it {v}.", "Crew nickname: {v}",
     "What do the staff informally call the {t}?", _NICKNAMES),
    ("Most of the funding came from a grant by {v}.", "Main grant from {v}",
     "Which country provided most of the money for the {t}?", _COUNTRIES),
    ("The safety inspection takes place every {v}.", "Safety inspection every {v}",
     "On which day of the week is the {t} checked for hazards?", _DAYS),
    ("Each {v} the {t} shuts down for maintenance.", "Maintenance shutdown each {v}",
     "In which month is the {t} closed for upkeep?", _MONTHS),
    ("Everyone on the team wears a {v} jacket.", "Team jackets: {v}",
     "What colour is the uniform at the {t}?", _COLOURS),
    ("Last year it was seen by {v} visitors.", "Visitors last year: {v}",
     "How many guests came to the {t} in the past year?", _number(1100, 9900, 100)),
    ("In an emergency, you should dial extension {v}.", "Emergency extension: {v}",
     "Which phone number do you call if something goes wrong at the {t}?", _number(201, 989)),
    ("The longest outage so far lasted {v} hours.", "Longest outage: {v} hours",
     "For how many hours was the {t} down in its worst stoppage?", _number(21, 96)),
    ("The password for the guest network is {v}.", "Guest network password: {v}",
     "Which word gets visitors onto the wifi at the {t}?", _PASSWORDS),
    ("The operating manual runs to {v} pages.", "Operating manual: {v} pages",
     "How many pages long is the handbook of the {t}?", _number(110, 890)),
    ("The opening plaque is made of {v}.", "Opening plaque made of {v}",
     "Which metal was used for the commemorative sign of the {t}?", _METALS),
    ("New recruits spend {v} days in training.", "Training for recruits: {v} days",
     "How many days of instruction do beginners get at the {t}?", _number(21, 90)),
    ("The insurance policy is filed under {v}.", "Insurance policy {v}",
     "Which reference identifies the cover against damage for the {t}?", _code),
    ("In our survey, {v} percent of the neighbours approved of it.", "Neighbours who approve: {v}%",
     "What percentage of local residents support the {t}?", _number(41, 98)),
    ("We watch over it with a network of {v} sensors.", "Sensors installed: {v}",
     "How many measuring devices monitor the {t}?", _number(24, 480)),
]  # fmt: skip
FACT_KINDS = [FactKind(*kind) for kind in _KINDS]

"""Decides every shot of the video from the labels and a seed, without touching any footage."""

from dataclasses import dataclass, replace
from itertools import accumulate, cycle
from random import Random

from .footage import FPS, HEIGHT, WIDTH
from .labels import Action, Clip, Labels, Point, Split, Stage, Thing, Window

MOVES = ("pan_left", "pan_right", "tilt_up", "tilt_down", "zoom_in", "zoom_out", "static")
SHORTEST_FILLER, LONGEST_FILLER = 8 * FPS, 40 * FPS  # frames
COUNTED_SHARE = 0.26


@dataclass(frozen=True)
class View:
    """The part of the source that fills the picture. x and y run from 0 to 1 over the room left to move."""

    size: float = 1
    x: float = 0.5
    y: float = 0.5


@dataclass(frozen=True)
class Cameo:
    """A cut-out's one action, between two times of its shot."""

    thing: Thing
    action: Action
    start_s: float
    end_s: float
    spot: Point
    rightward: bool
    hops: int


@dataclass(frozen=True)
class Shot:
    clip: str
    frames: int
    filler: bool = False
    first_frame: int = 0  # in the finished video
    skip_frames: int = 0  # into the excerpt
    speed: float = 1
    views: tuple[View, View] = (View(), View())  # first and last
    move: str | None = None  # set where a question asks for it
    mirror: bool = False
    gains: tuple[float, ...] | None = None  # red, green, blue
    cameos: tuple[Cameo, ...] = ()

    @property
    def window(self) -> Window:
        return self.first_frame / FPS, (self.first_frame + self.frames) / FPS


def excerpt_frames(clip: Clip) -> int:
    return round(clip.excerpt_s[1] * FPS) - round(clip.excerpt_s[0] * FPS)


def plan_video(labels: Labels, split: Split, minutes: float, rng: Random) -> list[Shot]:
    """Events in a random order with filler between them. The first and the last shot are events."""
    clips = {name: clip for name, clip in labels.clips.items() if clip.split == split}
    things = [thing for thing in labels.things if thing.clip not in clips]
    events = _events(clips, rng.sample(things, len(things)), rng)
    taken = {*clips, *(thing.clip for thing in things)}
    topics = {topic for name in taken for topic in labels.clips[name].topics}
    filler = {n: c for n, c in labels.clips.items() if n not in taken and topics.isdisjoint(c.topics)}
    if len(filler) < 2:
        raise ValueError(f"The {split} split needs at least two unrelated clips as filler; label more clips.")

    needed = sum(shot.frames for shot in events) + (len(events) - 1) * SHORTEST_FILLER
    spare = round(minutes * 60 * FPS) - needed
    if spare < 0:
        raise ValueError(f"--minutes is {minutes:g}; the {split} split needs {needed // (60 * FPS) + 1}.")
    cuts = sorted(rng.randint(0, spare) for _ in events[2:])
    shots = [events[0]]
    for event, low, high in zip(events[1:], [0, *cuts], [*cuts, spare], strict=True):
        for frames in _filler_lengths(SHORTEST_FILLER + high - low, rng):
            shots.append(filler_shot({n: c for n, c in filler.items() if n != shots[-1].clip}, frames, rng))
        shots.append(event)
    starts = accumulate((shot.frames for shot in shots), initial=0)
    return [replace(shot, first_frame=start) for shot, start in zip(shots, starts, strict=False)]


def _events(clips: dict[str, Clip], things: list[Thing], rng: Random) -> list[Shot]:
    # A clip whose questions depend on its own timing or motion is shown once, as it is.
    free = [n for n, c in clips.items() if not c.stage and all(q.kind == "detail" for q in c.questions)]
    rng.shuffle(free)
    counted = [name for name in free if not clips[name].fixed_camera][: round(len(clips) * COUNTED_SHARE)]
    moves = cycle([*rng.sample(MOVES[:-1], len(MOVES) - 1), MOVES[-1]])
    showings = cycle(rng.sample(range(2, 6), 4))
    once, repeated = [], []
    for name, clip in clips.items():
        shot = Shot(name, excerpt_frames(clip))
        if clip.stage:
            cameos = _cameos(clip.stage, things, rng)
            once.append(replace(shot, frames=round(clip.stage.seconds * FPS), cameos=cameos))
        elif name in counted:
            views = [View(rng.uniform(0.88, 1), rng.random(), clip.focus_y) for _ in range(next(showings))]
            repeated += [replace(shot, views=(view, view)) for view in views]
        elif name in free and clip.fixed_camera:
            move = next(moves)
            once.append(replace(shot, move=move, views=views_for(move, clip.focus_y)))
        else:
            once.append(shot)
    if len(once) < 4:
        raise ValueError("A split needs at least four events that are shown once; label more clips.")
    rng.shuffle(once)
    first, last, *middle = once
    return [first, *rng.sample(middle + repeated, len(middle + repeated)), last]


def views_for(move: str, focus_y: float) -> tuple[View, View]:
    left, right = View(0.75, 0, focus_y), View(0.75, 1, focus_y)
    top, bottom = View(0.72, 0.5, 0), View(0.72, 0.5, 1)
    wide, close = View(1, 0.5, focus_y), View(0.65, 0.5, focus_y)
    paths = (
        (right, left),
        (left, right),
        (bottom, top),
        (top, bottom),
        (wide, close),
        (close, wide),
        (wide, wide),
    )
    return paths[MOVES.index(move)]


def _cameos(stage: Stage, things: list[Thing], rng: Random) -> tuple[Cameo, ...]:
    """Takes one of `things` for each action, and gives each action a stretch of the scene to itself."""
    if len(things) < len(stage.actions):
        raise ValueError(f"Too few cut-outs for the events {stage.place}; label more things.")
    spots = rng.sample(stage.spots, len(stage.spots))
    stretch_s = stage.seconds / len(stage.actions)
    rightward = rng.random() < 0.5
    cameos = []
    for index, action in enumerate(rng.sample(stage.actions, len(stage.actions))):
        hops = rng.randint(2, 6) if action == "hop" else 0
        seconds = {"cross": rng.uniform(3, 5), "hop": hops * rng.uniform(0.9, 1.3)}.get(action, 2.5)
        start_s = index * stretch_s + rng.uniform(2, stretch_s - seconds - 2)
        if action == "cross":
            spot, rightward = (WIDTH // 2, round(HEIGHT * rng.uniform(0.88, 0.91))), not rightward
        else:
            spot = spots.pop()
        cameos.append(Cameo(things.pop(), action, start_s, start_s + seconds, spot, rightward, hops))
    return tuple(cameos)


def _filler_lengths(frames: int, rng: Random) -> list[int]:
    lengths = []
    while frames > LONGEST_FILLER:
        lengths.append(rng.randint(SHORTEST_FILLER, min(LONGEST_FILLER, frames - SHORTEST_FILLER)))
        frames -= lengths[-1]
    return [*lengths, frames]


def filler_shot(clips: dict[str, Clip], frames: int, rng: Random) -> Shot:
    # Long clips are used more, but not in proportion, which would leave little variety.
    [name] = rng.choices(list(clips), [excerpt_frames(clip) ** 0.5 for clip in clips.values()])
    first, last = (View(rng.uniform(0.5, 0.95), rng.random(), rng.random()) for _ in range(2))
    return Shot(
        name,
        frames,
        filler=True,
        skip_frames=rng.randrange(excerpt_frames(clips[name])),
        speed=rng.uniform(0.7, 1.3),
        views=(first, last if rng.random() < 0.2 else first),  # so that moving cameras do not mark events
        mirror=rng.random() < 0.5,
        gains=tuple(rng.uniform(0.78, 1.15) for _ in range(3)),
    )

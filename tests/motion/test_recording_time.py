from dataclasses import replace
from datetime import datetime

import pytest

from motion.recording_time import RecordingTime, recording_time
from motion.records import MediaInfo

INFO = MediaInfo(600.0, 160, 96, True, True, "h264", 0.0, None, [])


@pytest.mark.parametrize(
    ("name", "zone"),
    [
        ("driveway_20240614_213005.mp4", ""),
        ("VID20240614213005.mp4", ""),
        ("2024_0614_213005_017F.MP4", ""),
        ("2024-06-14 21-30-05.mkv", ""),
        ("2024-06-14_21-30-05-front.mp4", ""),
        ("cam2-2024.06.14-21h30m05s.ts", ""),
        ("Screen Recording 2024-06-14 at 9.30.05\u202fPM.mov", ""),
        ("DJI_20240614213005_0001_D.MP4", ""),
        ("NVR_ch1_20240614213005_20240614214005.dav", ""),
        ("20240614_213005_amsterdam_zoo.mp4", ""),
        ("PXL_20240614_213005123.mp4", "Z"),
        ("GMT20240614-213005_Recording.mp4", "Z"),
        ("20240614T213005Z.mp4", "Z"),
        ("2024-06-14T21:30:05.250+02:00.mp4", "+02:00"),
        ("2024-06-14T21-30-05-0500.mp4", "-05:00"),
        ("Call (2024-06-14 21_30_05 GMT-7).mp4", "-07:00"),
    ],
)
def test_a_name_gives_the_time(name, zone):
    moment = datetime.fromisoformat(f"2024-06-14T21:30:05{zone}").astimezone()
    assert recording_time(INFO, name) == RecordingTime(moment, "name")


@pytest.mark.parametrize(
    "name",
    [
        "06-07-2024_21-30-05.mp4",
        "240614_213005.mp4",
        "VID-20240614-WA0001.mp4",
        "2024-06-14.mp4",
        "20240614_0001.mp4",
        "20241314_213005.mp4",
        "20240614_253005.mp4",
        "1718400605000.mp4",
        "7320240614213005991.mp4",
        "a3f20240614213005bc9e1.mp4",
        "19700101_000012.mp4",
        "29990614_213005.mp4",
        "20240614_213005_exported_20240620_080000.mp4",
    ],
)
def test_a_doubtful_name_gives_none(name):
    assert recording_time(INFO, name) is None


def test_the_tag_comes_first():
    tag = "2023-01-02T03:04:05+00:00"
    found = recording_time(replace(INFO, recorded_at=tag), "20240614_213005.mp4")
    assert found == RecordingTime(datetime.fromisoformat(tag), "tag")

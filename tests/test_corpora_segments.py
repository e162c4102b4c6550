"""Segments of long recordings."""

import shutil

import numpy as np
import pytest
from audio_files import encode, noise

from ser_repro import audio
from ser_repro.corpora import load_corpus, write_manifest
from ser_repro.errors import InputError
from ser_repro.evaluation.splits import make_folds, training_sides
from ser_repro.parallel import in_threads


def listed(root, text, **options):
    (root / "list.csv").write_text(text)
    return load_corpus(root / "list.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        "start;end\ntalk.wav;sad;0.5;1.75",
        "Start Time;End Time\ntalk.wav;sad;0,5;1,75",
        "start;end\ntalk.wav;sad;0 days 00:00:00.500000;0 days 00:00:01.750000",
        "begin;stop\ntalk.wav;sad;0:00.5;00:00:01,750",
        "start;end\ntalk.wav;sad;5E-01;1.75E+00",
        "offset;duration\ntalk.wav;sad;.5;1.25",
    ],
)
def test_a_segment_is_its_part_of_the_file(tmp_path, text):
    path = noise(tmp_path / "talk.wav", seconds=3, rate=44100)
    corpus = listed(tmp_path, f"file;label;{text}\n")
    (clip,) = corpus.clips
    assert (clip.file, clip.seconds) == ("talk.wav#t=0.5,1.75", 1.25)
    assert np.array_equal(clip.samples(), audio.load(path)[8000:28000])
    write_manifest(corpus, tmp_path / "again.csv")
    assert load_corpus(tmp_path / "again.csv") == corpus


def test_a_span_without_an_end_from_zero_is_the_whole_file(tmp_path):
    noise(tmp_path / "talk.wav")
    assert listed(tmp_path, "file,label,start,end\ntalk.wav,sad,0 days,NaT\n") == listed(
        tmp_path, "file,label,duration\ntalk.wav,sad,0.1\n"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end\ntalk.wav,sad,200,700", "talk.wav#t=200,700: lies beyond the 1.00 s"),
        ("start,end\ntalk.wav,sad,0.5,1.5", "lies beyond"),
        ("start,end\ntalk.wav,sad,0.5,0.55", "too short"),
        ("start,end\ntalk.wav,sad,0.5,0.2", "row 2 ends at 0.2 s"),
        ("start,end\ntalk.wav,sad,-1,soon", "'-1' in row 2 is not a time"),
        ("start,end\ntalk.wav,sad,,0.5", "an end but no start"),
        ("start\ntalk.wav,sad,0.5", "--columns start=HEADING,end=HEADING"),
        ("start_ms,end_ms\ntalk.wav,sad,0,500", "in seconds"),
    ],
)
def test_wrong_times_are_refused_and_can_be_ignored(tmp_path, text, cause):
    noise(tmp_path / "talk.wav", seconds=1)
    with pytest.raises(InputError, match=cause):
        listed(tmp_path, f"file,label,{text}\n")
    assert load_corpus(tmp_path / "list.csv", columns={"start": "", "end": ""}).clips[0].seconds == 1


def test_a_recording_is_decoded_once_for_all_its_segments_even_if_the_cache_is_lost(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_REPRO_CACHE", str(tmp_path / "cache"))
    whole = audio.load(encode(tmp_path / "talk.m4a", "mp4", "aac", 44100))
    decoded, stream = [], audio.stream
    monkeypatch.setattr(audio, "stream", lambda path: decoded.append(path) or stream(path))
    clips = listed(tmp_path, "file,label,start,end\n" + "".join(f"talk.m4a,a,0.{i},1\n" for i in range(8))).clips
    [stored] = (tmp_path / "cache/recordings").iterdir()
    harms = [lambda: None, lambda: stored.write_bytes(bytes(70000)), lambda: shutil.rmtree(tmp_path / "cache")]
    for count, harm in enumerate(harms, 1):
        harm()
        for clip, samples in zip(clips, in_threads(lambda clip: clip.samples(), clips), strict=True):
            assert np.array_equal(samples, whole[round(clip.span.start * 16000) : 16000])
        assert len(decoded) == count


def test_segments_of_one_file_stay_on_one_side_unless_their_speakers_differ(tmp_path):
    for index in range(6):
        noise(tmp_path / f"{index}.wav", index, 4)
    rows = [f"{index}.wav,{'ab'[t % 2]},{t},{t + 1},{t // 2}\n" for index in range(6) for t in range(4)]
    corpus = listed(tmp_path, "file,label,start,end,who\n" + "".join(rows))
    for sides in [*((f.train, f.test) for f in make_folds(corpus, "cv5")), training_sides(corpus, validate=True)]:
        assert sum(map(len, sides)) == 24
        assert not {clip.path for clip in sides[0]} & {clip.path for clip in sides[1]}
    dialog = listed(tmp_path, "file,label,start,end,speaker\n" + "".join(rows[:4]))
    assert [(len(fold.train), len(fold.test)) for fold in make_folds(dialog, "speaker")] == [(2, 2)] * 2
    with pytest.raises(InputError, match="name each segment's speaker"):
        make_folds(load_corpus(tmp_path / "list.csv", columns={"speaker": ""}), "cv5")

import json
from pathlib import Path

import numpy as np
import pytest

import ser_repro
from ser_repro import InputError
from ser_repro.features.whisper import mel_filters, whisper_log_mel
from ser_repro.weights.whisper import resolve_encoder
from tests.data.make_whisper_reference import COLUMNS, STEPS, sweep

REFERENCE = json.loads((Path(__file__).parent / "data" / "whisper_reference.json").read_text())


def encoder_or_skip(size):
    try:
        return resolve_encoder(size)
    except InputError as error:
        pytest.skip(f"needs Hugging Face: {error}")


@pytest.mark.parametrize("size", ["tiny", "small"])
def test_encoder_matches_the_pytorch_implementation_on_30_seconds(size):
    import keras

    from ser_repro.models import WhisperEncoder

    log_mel = whisper_log_mel(sweep(), mel_filters(encoder_or_skip(size).path))[None]
    model = WhisperEncoder(weights=size)
    means, sequence = map(
        np.asarray, keras.Model(model.input, [model.output, model.get_layer("layer_norm").output])([log_mel])
    )
    np.testing.assert_allclose(sequence[0, STEPS, COLUMNS], REFERENCE[size]["sequence"], atol=1e-3)
    np.testing.assert_allclose(means[0, COLUMNS], REFERENCE[size]["layer_means"], atol=1e-3)


def test_level_rate_and_channels_keep_the_label():
    import soxr

    encoder_or_skip("tiny")
    clips = ser_repro.load_corpus("demo").clips[::8]
    model = ser_repro.train("demo", weights="tiny")
    waves = [clip.samples() for clip in clips]
    expected = [clip.label for clip in clips]
    assert [p.label for p in model.predict([wave / 10 for wave in waves], rate=16_000)] == expected
    stereo = [np.stack([np.zeros_like(w), w], axis=1) for w in (soxr.resample(wave, 16_000, 44_100) for wave in waves)]
    assert [p.label for p in model.predict(stereo, rate=44_100)] == expected


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="must be one of tiny"):
        resolve_encoder(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"nothing")
    with pytest.raises(InputError, match="does not hold a Whisper model"):
        resolve_encoder(tmp_path)

"""Keras builders for the papers' models, their backbones and their layers.

Importing this package registers the layers, so that saved models load in safe mode.
"""

from ser_repro.models import waveform  # noqa: F401  (registers its layers)
from ser_repro.models.acrnn import ACRNN
from ser_repro.models.alexnet import AlexNet, AlexNetBackbone
from ser_repro.models.assembly import freeze_trunk, reset_classifier
from ser_repro.models.dcnn_dtpm import DCNNDTPM
from ser_repro.models.fast import GroupedConv2D
from ser_repro.models.layers.attention import AttentionFusion, AttentionPooling, SelfAttention
from ser_repro.models.layers.convolution import LocalResponseNormalization, PooledProjection
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.layers.pyramid import TemporalPyramid
from ser_repro.models.mha_crnn import MHACRNN, MHACRNNFusion, attention_maps_model
from ser_repro.models.mscrnn import MSCRNN, MSCRNNA, MSCRNNSA, stream_weights_model
from ser_repro.models.msfcn import MSFCN
from ser_repro.models.pcrn import PCRN
from ser_repro.models.vggish import VGGishBackbone
from ser_repro.models.whisper import WhisperEncoder

__all__ = [
    "ACRNN",
    "DCNNDTPM",
    "MHACRNN",
    "MSCRNN",
    "MSCRNNA",
    "MSCRNNSA",
    "MSFCN",
    "PCRN",
    "AlexNet",
    "AlexNetBackbone",
    "AttentionFusion",
    "AttentionPooling",
    "GroupedConv2D",
    "LocalResponseNormalization",
    "MHACRNNFusion",
    "PackedLSTM",
    "PooledProjection",
    "SelfAttention",
    "TemporalPyramid",
    "VGGishBackbone",
    "WhisperEncoder",
    "attention_maps_model",
    "freeze_trunk",
    "reset_classifier",
    "stream_weights_model",
]

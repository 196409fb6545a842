"""The settings that keep a camera's counts proportional to light, by their usual names.

A name proves nothing, since makers give it their own meanings. `trials.py` measures the outcome.
"""

LINEAR: dict[str, str | bool | float] = {
    "ExposureAuto": "Off",
    "GainAuto": "Off",
    "BlackLevelAuto": "Off",
    "ExposureMode": "Timed",
    "GammaEnable": False,
    "Gamma": 1.0,
    "DigitalShift": 0,
    "LUTEnable": False,
    "BinningHorizontal": 1,
    "BinningVertical": 1,
    "DecimationHorizontal": 1,
    "DecimationVertical": 1,
    "ReverseX": False,
    "ReverseY": False,
    "TestPattern": "Off",
    "AcquisitionFrameRateEnable": False,
    # Basler
    "BslBlackLevelCompensationMode": "Off",
    "BslBrightness": 0.0,
    "BslColorSpace": "Off",
    "BslContrast": 0.0,
    "BslDefectPixelCorrectionMode": "Off",
    "BslNoiseReduction": 0.0,
    "BslStaticDefectPixelCorrectionMode": "Off",
    "CenterX": False,
    "CenterY": False,
    "DefectPixelCorrectionMode": "Off",
    "PgiMode": "Off",
    "TestImageSelector": "Off",
    # FLIR
    "DefectCorrectStaticEnable": False,
    "SharpeningEnable": False,
}
"""Each is set where the camera has it."""

COLOUR_REFUSAL = "is a colour model, whose filter mosaic hides the fringes. Use a monochrome one."

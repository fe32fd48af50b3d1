"""The calibration wizard. Its logic is in `app.calibration`."""

from app.qt.wizard.wizard import CalibrationWizard

__all__ = ["CalibrationWizard"]

"""What the Help button says of each tab."""

HELP = {
    "Align": """\
Use this tab to set the bench up by hand, before you calibrate it.

Press Start the camera, and choose a pattern. Turn the polarizer until the contrast is highest. \
On a phase panel, turn the laser's polarization instead. Then slide the camera along the beam \
until the spot is narrowest.

In the Fourier plane, the wheel zooms, dragging pans, and a double click shows it whole again.""",
    "Calibrate": """\
Calibrate all measures everything that a capture needs to know about the bench. If the bench is \
not fit, it refuses and says what to adjust. Select a routine to see its plots.

Check measures shapes whose moments are known, to test whether the calibration still holds. Do it \
every day, once the laser is warm. After a failed check, the next capture calibrates again.""",
    "Capture": """\
Add walks to the queue, or drop their files on the window, and press Start. To try it without any \
data, add the synthetic walk.

The labels that you type go to the selected walks, and to those that you add next. Each walk \
becomes one run file in the folder shown, and no run is ever replaced.

A source that cannot be read is passed over. If the bench fails or you press Stop, the queue \
halts, and Resume carries it on.""",
    "Live": """\
This tab follows the capture in progress: the pattern on the modulator, the camera's picture of \
the Fourier plane, and the moments as they are measured.

A frame gets its values once a check shape has shown that the bench was measuring rightly.""",
    "Review": """\
Open a run, or drop one on the window, to see its verdict and step through its frames.

The plots compare the moments measured with light against those computed from the mask. Lay over \
adds a second run to them. Identify needs a model made by `gaitbench gait enroll`.""",
    "Study": """\
This tab lists the runs in a folder, and verifies that each file is intact. It starts with the \
folder that you capture into.

To correct labels, select runs, type the right label and press Correct labels. Each run records \
the change. Double-click a run to review it.

Report writes one page on all the runs, and CSV writes one table of all their frames.""",
    "Logbook": """\
Every calibration, refusal, check and capture of this bench is entered here.

The control charts show whether the bench has drifted. On a steady bench, the points scatter \
around a level line and stay inside the dashed limits. If an error passes its warning line, \
calibrate before it reaches the limit.""",
    "Skeletons": """\
Open a skeleton recording, or drop one on the window, to play it and see its gait measures.

A verdict needs a model made by `gaitbench skeleton train`. It is a research aid, not a diagnosis.\
""",
}

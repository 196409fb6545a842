"""What laboratories and programs call the points at, or around, each joint.

A joint has recipes, best first. A recipe is one name, or several joined by `+` for their mean.
Names are `plain`. A joint with a side takes `l`, `left`, `r` or `right` before or after each name,
or in place of `#`. A central joint's names are whole.
"""

# Plug-in Gait, Helen Hayes and Cortex, Qualisys (CAST, IOR, sports and animation), Davis,
# OpenSim, OpenCap, Pose2Sim, MediaPipe and Kinect.
CENTRES = {
    "Hip": "hjc hipjc hipjointcenter hipjointcentre fep",
    "Knee": "kjc kneejc kneejointcenter kneejointcentre feo",
    "Ankle": "ajc anklejc anklejointcenter anklejointcentre tio",
    "Shoulder": "sjc shoulderjc hup clo",
    "Elbow": "ejc elbowjc huo",
    "Wrist": "wjc wristjc rao",
}
LANDMARKS = {
    "Hip": "hip hjcstudy",
    "Knee": "knee+kneemedial knee+kneemed knee+mknee knee+medknee kneelat+kneemed "
    "kneelateral+kneemedial latknee+medknee kne+knm kne+mkn fle+fme lfc+mfc lek+mek "
    "kneeout+kneein knee#lat+knee#med knee kneestudy+mkneestudy kne fle lfc lek kneelat "
    "kneelateral latknee kneeout knee#lat knee1",
    "Ankle": "ankle+anklemedial ankle+anklemed ankle+mankle ankle+medankle anklelat+anklemed "
    "anklelateral+anklemedial latankle+medankle ank+med ank+mma fal+tam lmal+mmal lm+mm "
    "lma+mma ankleout+anklein ankle#lat+ankle#med ankle anklestudy+manklestudy ank fal lmal lm lma "
    "anklelat anklelateral latankle ankleout ankle#lat mall",
    "Foot": "foot toe bigtoe footindex toestudy mt2 fm2 smh mt1+mt5 fm1+fm5 fmh+vmh toemed+toelat "
    "forefoot2 forefootin+forefootout toein+toeout toetip toes met mt1 fm1 mt5 fm5 foo",
    "Shoulder": "shoulder shoulderstudy sho saj sae acr acromion acromium shouldertop should",
    "Elbow": "elbow+elbowmedial elbowlat+elbowmed hle+hme lel+mel elbow lelbowstudy+melbowstudy "
    "elbowout+elbowin elb hle lel elbowout",
    "Wrist": "wrist wra+wrb wristlat+wristmed rsp+usp rsp+uhe faradius+faulna "
    "lwriststudy+mwriststudy wristin+wristout wri wristout",
    "Hand": "hand fin index hm2+hm5 hm2 hand2 handin+handout hno",
}
TROCHANTERS = "gtr gtro ftc gt troc trochanter"
CENTRAL = {
    "SpineBase": "spinebase pelvis hips hipcenter hipcentre hipcentro midhip vmidhip pelo "
    "hip chip pelv",
    "SpineMid": "spinemid spine spinenavel spine2 ab abdomen upperback chest2",
    "Neck": "neck shouldercenter shouldercentre lowerneck c7+clav cv7+snj cv7+sjn c7+ij trxo",
    "Head": "head lfhd+rfhd+lbhd+rbhd lhdf+rhdf+lhdb+rhdb ltemple+rtemple lhead+rhead "
    "headl+headr leftear+rightear lear+rear hedo tophead nose",
}

# An animation rig names bones, each placed at its upper end: its "LeftFoot" is the ankle.
RIG_BONES = {
    "Shoulder": "arm upperarm uparm uarm humerus shldr shoulder",
    "Elbow": "forearm lowerarm lowarm farm larm radius",
    "Wrist": "hand",
    "Hand": "handend handmiddle1 fingers",
    "Hip": "upleg upperleg thigh femur",
    "Knee": "leg lowerleg lowleg shin shank calf tibia",
    "Ankle": "foot",
    "Foot": "toebase toe toes toe0 ball footsite",
}

# The anterior and posterior superior iliac spines, and one marker between the latter.
PELVIS_FRONT = "asis asi ias fwt waist#front"
PELVIS_BACK = "psis psi ips bwt waist#back"
SACRUM = "sacr sacrum sacral vsacral vsac sac waistback"

HEEL = "heel hee cal calc fcc heelback"

# Patterns for what follows the side in the names of markers that only track a segment.
THIGH_CLUSTER = r"th\d|thi\d?|thigh\w*|bar1|wand1"
SHANK_CLUSTER = r"tb\d|sh\d|sk\d|sha|tib\d?|shank\w*|shin\w*|ttc|a?tt|fax|hf|bar2|knee2|wand2"

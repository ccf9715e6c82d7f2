  pump1:
    # The speed lets judder name a fault, and the bearing its element. Without them it still sees
    # a change. For a machine of several shafts, start from `judder init --machine`.
    # rpm: 1797               # or {min: 600, max: 1800}, {topic: plc/pump1/rpm}, or a tacho
    points:
      de:                     # the drive end
        source: sensor
        channel: 0
        # bearing: "6205"     # or the maker's orders: [BPFO, BPFI, BSF, FTF]

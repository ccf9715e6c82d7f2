  pump1:                      # a motor coupled to a pump; docs/machines.md explains each key
    rpm: 1475                 # of the first shaft, from the nameplate
    line_hz: 50               # remove it if the motor is on a drive
    shafts:
      motor:
        kind: motor
        poles: 4
        bearings: {de: "6205"}                # any designation
      pump:
        driven_by: motor
        kind: pump                            # which also gives it a pump's velocity zones
        vanes: 7
        bearings:
          de: {orders: [3.08, 4.92, 2.06, 0.385]}   # the maker's BPFO, BPFI, BSF and FTF
    points:
      motor_h: {source: sensor, channel: 0, shaft: motor, direction: horizontal}
      pump_h: {source: sensor, channel: 1, shaft: pump, direction: horizontal}
      pump_a: {source: sensor, channel: 2, shaft: pump, direction: axial}

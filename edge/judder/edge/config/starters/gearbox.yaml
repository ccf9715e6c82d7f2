  gearbox1:                   # a motor and one stage of gears; docs/machines.md explains each key
    rpm: 1475                 # of the first shaft, from the nameplate
    line_hz: 50               # remove it if the motor is on a drive
    shafts:
      motor:                                  # it carries the pinion
        kind: motor
        poles: 4
        bearings: {de: "6205"}                # any designation
      output:
        driven_by: motor
        teeth: [23, 51]                       # driving, driven
        bearings:
          outboard: {orders: [7.2, 9.8, 3.1, 0.424]}   # the maker's, in turns of its own shaft
    points:
      motor_h: {source: sensor, channel: 0, shaft: motor, direction: horizontal}
      motor_a: {source: sensor, channel: 1, shaft: motor, direction: axial}
      output_h: {source: sensor, channel: 2, shaft: output, direction: horizontal}

  fan1:                       # a fan on a belt; docs/machines.md explains each key
    rpm: 1475                 # of the first shaft, from the nameplate
    line_hz: 50               # remove it if the motor is on a drive
    shafts:
      motor:
        kind: motor
        poles: 4
        bearings: {de: "6205"}                # any designation
      fan:
        driven_by: motor
        kind: fan
        pulleys_mm: [140, 200]                # pitch diameters: driving, driven
        belt_mm: 2000
        vanes: 9                              # its blades
        bearings: {inboard: "22210 E"}
    points:
      motor_h: {source: sensor, channel: 0, shaft: motor, direction: horizontal}
      fan_h: {source: sensor, channel: 1, shaft: fan, direction: horizontal}
      fan_a: {source: sensor, channel: 2, shaft: fan, direction: axial}

# One fixed-speed pump, with a MEMS sensor on a USB board and a broker on the same computer.
site: plant1                     # names this daemon in every topic
state_dir: /var/lib/judder       # alarms, baselines, trends and captures

mqtt:
  host: 127.0.0.1

page: true                       # the evidence page, on this computer only

sources:
  usb:
    type: serial
    port: /dev/judder/pump1      # from the udev rules; /dev/ttyACM0 will do for a trial
    format: frames               # or csv, for a board that prints lines of text
    rate_hz: 26667               # nominal; judder measures the true rate
    full_scale_g: 16

machines:
  pump1:
    rpm: 1475                    # from the nameplate; judder refines it from the signal
    line_hz: 50
    shafts:                      # a machine with a pump gets a pump's velocity zones
      motor: {kind: motor, poles: 4, bearings: {de: "6309", nde: "6207-2Z/C3"}}
      pump: {kind: pump, driven_by: motor, vanes: 5, bearings: {de: "6205"}}
    points:
      de:                        # the drive end
        source: usb
        channel: 2               # counted from 0; choose the axis that is radial to the shaft
        shaft: pump
        direction: horizontal
    learn_s: 86400               # a day of steady running makes the baseline

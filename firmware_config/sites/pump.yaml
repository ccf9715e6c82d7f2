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
    points:
      de:                        # the drive end
        source: usb
        channel: 2               # counted from 0; choose the axis that is radial to the shaft
        bearing: "6205"
    learn_s: 86400               # a day of steady running makes the baseline
    limits:
      zones: medium_rigid        # 15 to 300 kW on a rigid foundation

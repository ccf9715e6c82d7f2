# A motor with an IEPE sensor at each end, on an NI 9234, reporting to the plant's broker over TLS.
site: mill
state_dir: /var/lib/judder

mqtt:
  host: broker.example.com
  tls: true                      # or {ca_file: ca.pem} for the plant's own authority
  username: mill
  password_file: /run/credentials/judder.service/mqtt_password   # see judder.service

sources:
  daq:
    type: nidaq
    channels: [cDAQ1Mod1/ai0, cDAQ1Mod1/ai1]
    rate_hz: 12800               # the module offers 51,200 / n
    sensitivity_mv_per_g: [101.2, 98.7]   # from each sensor's calibration sheet
    full_scale_g: 49             # 5 V over the larger sensitivity

machines:
  motor1:
    rpm: 1797
    points:
      de: {source: daq, channel: 0, bearing: "6205"}
      # The maker's BPFO, BPFI, BSF (not doubled) and FTF, in multiples of shaft speed.
      fe: {source: daq, channel: 1, orders: [3.053, 4.947, 1.994, 0.382]}
    pair: [de, fe]               # what a two-sensor model takes
    learn_s: 86400
    limits:
      zones: medium_flexible
      acc_rms_g: {warning: 2, alarm: 4}

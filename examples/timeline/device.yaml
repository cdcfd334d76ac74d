--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml]
    native-byte-order: little-endian
    clock-types:
      crystal: {frequency: 10000000, origin-is-unix-epoch: false, $c-type: uint64_t}
    data-stream-types:
      main:
        $is-default: true
        $default-clock-type-name: crystal
        event-record-types:
          measure_begin: {}
          measure_end: {}
          report_sent:
            payload-field-type: {class: structure, members: [request: uint32, millidegrees: int32]}
          report_answered:
            payload-field-type: {class: structure, members: [status: int32]}

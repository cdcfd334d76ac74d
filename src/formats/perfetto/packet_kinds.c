#include "formats/perfetto/packet_kinds.h"

#include "base/protobuf_in.h"
#include "formats/perfetto/fields.h"

static const struct diagnostic UNKNOWN_KINDS = {"perfetto_unknown_packets", SEVERITY_SKIPPED,
                                                "unknown fields of packets, beside their content"};

#define KIND(number, name) [number] = {#name}
// The recording's configuration, the service's own records, and Android's frame timeline.
#define SKIPPED(number, name)                                                                      \
    [number] = {#name,                                                                             \
                {"perfetto_skipped_" #name, SEVERITY_SKIPPED,                                      \
                 #name " packets, which weft does not model"}}

// By their numbers and names in TracePacket.
static const struct {
    const char *name;
    struct diagnostic skipped;
} UNMODELLED[] = {
    KIND(4, inode_file_map),
    KIND(5, chrome_events),
    SKIPPED(33, trace_config),
    KIND(46, trigger),
    KIND(47, packages_list),
    KIND(48, chrome_benchmark_metadata),
    KIND(49, perfetto_metatrace),
    KIND(51, chrome_metadata),
    KIND(52, gpu_counter_event),
    KIND(53, gpu_render_stage_event),
    KIND(56, heap_graph),
    KIND(57, graphics_frame_event),
    KIND(62, vulkan_memory_event),
    KIND(63, gpu_log),
    KIND(64, deobfuscation_mapping),
    KIND(65, vulkan_api_event),
    KIND(67, cpu_info),
    KIND(68, smaps_packet),
    SKIPPED(69, service_event),
    KIND(70, initial_display_state),
    KIND(71, gpu_mem_total_event),
    KIND(73, memory_tracker_snapshot),
    KIND(74, streaming_allocation),
    KIND(75, streaming_free),
    SKIPPED(76, frame_timeline_event),
    KIND(77, android_energy_estimation_breakdown),
    KIND(78, ui_state),
    KIND(82, translation_table),
    KIND(83, android_game_intervention_list),
    KIND(84, statsd_atom),
    KIND(86, android_system_property),
    SKIPPED(89, trace_uuid),
    SKIPPED(90, track_event_range_of_interest),
    KIND(91, entity_state_residency),
    KIND(95, etw_events),
    KIND(99, v8_js_code),
    KIND(100, v8_internal_code),
    KIND(101, v8_wasm_code),
    KIND(102, v8_reg_exp_code),
    KIND(103, v8_code_move),
    KIND(109, chrome_trigger),
    KIND(110, pixel_modem_events),
    KIND(111, pixel_modem_token_database),
    KIND(113, clone_snapshot_trigger),
    KIND(115, kernel_wakelock_data),
    KIND(117, generic_kernel_task_state_event),
    KIND(118, generic_kernel_cpu_freq_event),
    KIND(119, cpu_per_uid_data),
    KIND(120, generic_kernel_task_rename_event),
    KIND(122, generic_kernel_process_tree),
    KIND(123, user_list),
    SKIPPED(124, trace_provenance),
    SKIPPED(125, protovms),
    KIND(126, trace_attributes),
    KIND(127, android_aflags),
    KIND(128, gpu_info),
    KIND(129, generic_gpu_frequency_event),
    KIND(130, interrupt_info),
    KIND(131, art_process_metadata),
    SKIPPED(134, concurrent_session_event),
};

static bool is_unmodelled(uint64_t number) {
    return number < COUNT_OF(UNMODELLED) && UNMODELLED[number].name;
}

const char *packet_kind_name(uint64_t number) {
    return is_unmodelled(number) ? UNMODELLED[number].name : NULL;
}

const struct diagnostic *skipped_packet_field(uint64_t tag) {
    uint64_t number = pb_number_of(tag);
    if (is_unmodelled(number) && UNMODELLED[number].skipped.name)
        return &UNMODELLED[number].skipped;
    return tag == packet_field_tag(number) ? NULL : &UNKNOWN_KINDS;
}

bool packet_has_known_kind(struct text packet) {
    struct pb_field field;
    for (struct pb_in in = pb_over(packet, &(bool){false}); pb_next(&in, &field);) {
        uint64_t number = pb_number_of(field.tag);
        if (packet_field_tag(number) == PB_BYTES(number) && number != PACKET_INTERNED_DATA &&
            number != PACKET_DEFAULTS)
            return true;
    }
    return false;
}

bool is_passed_on(uint64_t tag, bool has_known_kind) {
    uint64_t number = pb_number_of(tag);
    if (tag != PB_BYTES(number))
        return false;
    if (is_unmodelled(number))
        return !UNMODELLED[number].skipped.name;
    return !packet_field_tag(number) && !has_known_kind;
}

uint64_t packet_field_tag(uint64_t number) {
    switch (number) {
    case PACKET_TRUSTED_UID:
    case PACKET_TIMESTAMP:
    case PACKET_SEQUENCE_ID:
    case PACKET_SEQUENCE_FLAGS:
    case PACKET_STATE_CLEARED:
    case PACKET_PREVIOUS_DROPPED:
    case PACKET_CLOCK_ID:
    case PACKET_TRUSTED_PID:
    case PACKET_FIRST_ON_SEQUENCE:
    case PACKET_MACHINE_ID:
        return PB_VARINT(number);
    case PACKET_FTRACE_EVENTS:
    case PACKET_PROCESS_TREE:
    case PACKET_CLOCK_SNAPSHOT:
    case PACKET_TRACK_EVENT:
    case PACKET_INTERNED_DATA:
    case PACKET_FTRACE_STATS:
    case PACKET_TRACE_STATS:
    case PACKET_SYNC_MARKER:
    case PACKET_PROFILE:
    case PACKET_PROCESS_DESCRIPTOR:
    case PACKET_THREAD_DESCRIPTOR:
    case PACKET_SYSTEM_INFO:
    case PACKET_ZLIB_PACKETS:
    case PACKET_STREAMING_PROFILE:
    case PACKET_FRAME_SYMBOLS:
    case PACKET_DEFAULTS:
    case PACKET_TRACK_DESCRIPTOR:
    case PACKET_MODULE_SYMBOLS:
    case PACKET_PERF_SAMPLE:
    case PACKET_STACK_SAMPLE:
    case PACKET_EXTENSIONS:
    case PACKET_SYSTEM_STATS:
    case PACKET_PROCESS_STATS:
    case PACKET_BATTERY:
    case PACKET_ANDROID_LOG:
    case PACKET_POWER_RAILS:
    case PACKET_JOURNAL_ENTRY:
    case PACKET_REMOTE_CLOCK_SYNC:
    case PACKET_ZSTD_PACKETS:
        return PB_BYTES(number);
    default:
        return is_unmodelled(number) ? PB_BYTES(number) : 0;
    }
}

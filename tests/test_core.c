/* The core through its public API: reading, getters, writing and compression. The cases are in
 * core/, and are one program so that the header compiles once. Arguments pick cases by name.
 * Files are made in the current directory. */
#if !defined(__wasi__) && !defined(__TINYC__) && !defined(ARROW_IPC_THREADS)
#define ARROW_IPC_THREADS
#endif
#if !defined(_WIN32) && !defined(__wasi__)
#define HAS_POSIX
#define _XOPEN_SOURCE 700
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "random_table.h"

/* Each part may use those above it. */
#include "core/support.h"
#include "core/forge.h"
#include "core/round_trips.h"
#include "core/getters.h"
#include "core/dictionaries.h"
#include "core/sweeps.h"
#include "core/bad_values.h"
#include "core/bad_messages.h"
#include "core/logs.h"
#include "core/limits.h"
#include "core/reading.h"
#include "core/writing.h"

static void run_if_picked(char **picks, void (*test)(void), const char *name) {
    bool picked = !*picks;
    while (*picks) picked |= strstr(name, *picks++) != NULL;
    heap.live = heap.fail_at = 0;
    if (picked) check_run(test, name);
    random_table_close(&scratch);
}
#define CASE(test) run_if_picked(picks, test, #test)

static void run_round_trips(char **picks) {
    CASE(round_trips_every_type_format_and_codec);
    CASE(reads_the_same_from_every_source);
    CASE(writes_the_same_to_every_sink);
    CASE(reads_big_endian_legacy_and_v4_input);
    CASE(copies_batches_between_formats);
    CASE(reads_all_rows_as_one_batch);
    CASE(writes_slices_of_slices);
    CASE(jobs_change_neither_bytes_nor_values);
    CASE(writes_the_pinned_bytes);
}

static void run_getters(char **picks) {
    CASE(gets_integers_exactly);
    CASE(gets_any_number_as_the_nearest_double);
    CASE(gets_decimals_at_the_scale_asked_for);
    CASE(gets_times_in_the_unit_asked_for);
    CASE(formats_values_as_exact_text);
    CASE(gives_zero_for_nulls_other_kinds_and_bad_slots);
    CASE(keeps_null_and_empty_apart);
    CASE(gets_members_and_variants);
    CASE(slices_share_memory_and_stay_in_range);
}

static void run_dictionaries(char **picks) {
    CASE(sends_a_dictionary_only_when_it_changes);
    CASE(notices_a_change_at_the_same_address);
    CASE(takes_a_version_as_a_promise_of_growth);
    CASE(keeps_the_dictionaries_of_two_readers_apart);
    CASE(merges_replacements_in_a_file);
    CASE(merges_floats_by_their_bits);
    CASE(refuses_to_overflow_an_index_type);
    CASE(refuses_to_merge_conflicting_orders);
    CASE(shares_a_dictionary_between_fields);
    CASE(never_sends_a_delta_of_an_outer_dictionary);
    CASE(leaves_no_stale_index_under_a_null);
    CASE(reads_what_other_writers_do_with_dictionaries);
    CASE(refuses_an_inner_dictionary_that_shrinks);
    CASE(retained_batches_keep_the_dictionary_they_saw);
    CASE(a_delta_writes_nothing_that_a_retained_batch_holds);
    CASE(passes_deltas_on_whatever_memory_the_reader_has);
    CASE(does_not_compare_a_promised_start_again);
    CASE(joins_the_view_data_of_deltas);
    CASE(keeps_output_linear_as_a_dictionary_grows);
}

static void run_sweeps(char **picks) {
    CASE(fails_each_allocation_of_a_reader);
    CASE(fails_each_allocation_of_a_writer);
    CASE(reads_in_every_size_of_block);
    CASE(writes_in_every_size_of_block);
    CASE(fails_each_read_and_write);
    CASE(survives_a_change_to_each_byte);
}

static void run_bad_values(char **picks) {
    CASE(refuses_short_buffers_and_children);
    CASE(refuses_bad_offsets);
    CASE(refuses_bad_text_and_views);
    CASE(refuses_bad_unions_runs_and_indices);
    CASE(checks_meanings_only_when_strict);
    CASE(recounts_nulls);
    CASE(trusts_values_but_never_sizes);
}

static void run_bad_messages(char **picks) {
    CASE(refuses_impossible_fields);
    CASE(refuses_unknown_types);
    CASE(reads_fields_with_little_in_them);
    CASE(refuses_bad_nodes_and_buffers);
    CASE(takes_odd_buffers);
    CASE(refuses_bad_compressed_buffers);
    CASE(refuses_bad_framing);
    CASE(refuses_bad_footers);
    CASE(reads_files_through_the_footer_alone);
    CASE(reads_files_without_an_end_marker);
    CASE(names_other_formats);
    CASE(keeps_hostile_names_out_of_messages);
}

static void run_logs(char **picks) {
    CASE(recovers_from_a_cut_at_every_byte);
    CASE(appends_after_a_cut_at_every_byte);
    CASE(appends_to_logs_of_every_type);
    CASE(appends_only_where_nothing_is_lost);
    CASE(appends_after_the_last_of_joined_streams);
    CASE(loses_nothing_when_an_append_runs_out_of_memory);
    CASE(appends_to_the_output_of_other_writers);
    CASE(does_not_take_zeroed_bytes_for_the_end);
    CASE(does_not_append_over_what_follows_damage);
    CASE(recovers_and_appends_after_a_tail_of_zeros);
    CASE(drops_a_batch_whose_body_runs_into_zeros);
    CASE(drops_a_batch_whose_compressed_buffers_are_zeros);
    CASE(keeps_a_last_batch_whose_values_are_zeros);
    CASE(recovers_a_file_whose_values_are_files);
    CASE(leaves_a_log_as_it_was_if_nothing_is_added);
    CASE(appends_without_repeating_a_dictionary_or_unpacking_a_file);
    CASE(reopening_a_file_does_not_pile_up_its_dictionary);
    CASE(appends_after_a_close_whose_dictionary_was_torn);
    CASE(a_log_without_a_batch_starts_again_after_its_schema);
#ifdef HAS_POSIX
    CASE(loses_nothing_when_the_writer_is_killed);
#endif
}

static void run_limits(char **picks) {
    CASE(limits_nesting);
    CASE(limits_fields);
    CASE(refuses_schemas_that_multiply_shared_tables);
    CASE(limits_metadata);
    CASE(allocates_only_for_bytes_that_arrive);
    CASE(limits_decompressed_bytes);
    CASE(limits_decompressed_bytes_by_default);
    CASE(bounds_the_work_on_aliased_buffers);
    CASE(limits_the_copies_of_aliased_buffers);
    CASE(limits_the_blocks_of_a_footer);
    CASE(bounds_the_work_on_overlapping_views);
    CASE(takes_huge_arrays_that_have_no_bytes);
    CASE(limits_the_bitmaps_that_joining_invents);
    CASE(bounds_the_work_of_merging_dictionaries);
    CASE(refuses_to_overflow_joined_offsets);
}

static void run_reading(char **picks) {
    CASE(pays_for_a_column_on_first_use);
    CASE(says_which_columns_there_are);
    CASE(finds_columns_among_many);
    CASE(selects_columns);
    CASE(selects_columns_of_every_type);
    CASE(jumps_to_a_batch);
    CASE(takes_null_as_a_failed_handle);
    CASE(refuses_bad_arguments_to_a_reader);
    CASE(drops_no_rows_after_an_end_marker);
    CASE(refuses_joined_files_of_any_sizes);
    CASE(refuses_to_release_what_was_not_retained);
    CASE(reads_many_small_batches_in_few_system_calls);
    CASE(reads_on_into_streams_of_other_writers);
    CASE(names_the_same_fault_with_and_without_jobs);
    CASE(tells_waiting_from_ending);
    CASE(copies_no_body_bytes_from_memory);
    CASE(reads_only_the_columns_asked_for_from_a_path);
    CASE(allocates_nothing_in_the_steady_state);
    CASE(reports_the_smallest_block_that_is_enough);
    CASE(retained_batches_outlive_the_reader);
    CASE(a_retained_batch_does_not_borrow_a_pushed_fragment);
#ifdef ARROW_IPC_THREADS
    CASE(keeps_one_whole_error_when_threads_fail_at_once);
#endif
#ifdef HAS_POSIX
    CASE(reads_and_writes_pipes);
#endif
}

static void run_writing(char **picks) {
    CASE(refuses_bad_schemas_and_options);
    CASE(declares_map_keys_required);
    CASE(keeps_its_own_copy_of_the_schema);
    CASE(refuses_arrays_of_the_wrong_shape);
    CASE(writes_only_the_part_that_a_slice_covers);
    CASE(leaves_out_the_view_data_that_an_imported_head_does_not_use);
    CASE(takes_a_schema_of_struct_members);
    CASE(hands_the_callers_buffers_to_the_sink);
    CASE(takes_the_format_from_the_name);
    CASE(leaves_failed_output_visibly_cut_off);
    CASE(leaves_a_full_buffer_visibly_cut_off);
    CASE(replaces_a_file_only_on_success);
    CASE(copies_a_batch_only_into_equal_types);
    CASE(finishes_a_file_whose_footer_outgrew_the_block);
    CASE(reports_a_failed_system_write);
    CASE(checksums_reveal_a_changed_value);
    CASE(compresses_only_where_it_shrinks);
    CASE(compresses_and_decompresses_on_their_own);
}

int main(int argc, char **argv) {
    char **picks = argv + (argc > 0);
    run_round_trips(picks);
    run_getters(picks);
    run_dictionaries(picks);
    run_sweeps(picks);
    run_bad_values(picks);
    run_bad_messages(picks);
    run_logs(picks);
    run_limits(picks);
    run_reading(picks);
    run_writing(picks);
    return check_summary();
}

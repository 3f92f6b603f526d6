// Decodes a stretch. Software has the last word: at the first doubt of a hardware decoder, it
// starts the stretch over and gives the frames that are still owed. So damage has one result.
#include <math.h>

#include "base/error.h"
#include "capture/media/video/reader.h"

enum {
    MAX_THREADS = 16,  // Of one decoder; libav advises against more.
    HARDWARE_LEAD = 6, // A session is at least this many times as fast as a thread.
};

int64_t gn_stretch_first(const gn_stretch *stretch)
{
    return stretch->first;
}

int64_t gn_stretch_end(const gn_stretch *stretch)
{
    return stretch->end;
}

bool gn_stretch_is_in_hardware(const gn_stretch *stretch)
{
    return stretch->seat && stretch->seat->in_hardware;
}

void gn_stretch_skip_to(gn_stretch *stretch, int64_t number)
{
    stretch->least = MAX(stretch->least, number);
}

static int tracks_of(const gn_stretch *stretch)
{
    return stretch->reader->pass->video->tracks;
}

void gn_stretch_rise(gn_stretch *stretch, const gn_error *failure)
{
    if (stretch->seat)
        gn_seats_leave(stretch->reader->seats, g_steal_pointer(&stretch->seat), failure);
}

void gn_stretch_abandon(gn_stretch *stretch)
{
    if (gn_stretch_is_in_hardware(stretch))
        gn_stretch_rise(stretch, NULL);
}

// Separate one-thread decoders are much faster than the threads of one. Those come in only when
// too few stretches are left to go round: each gets the workers in proportion to its length.
static int decoder_threads(const gn_stretch *stretch)
{
    const gn_pass *pass = stretch->reader->pass;
    int threads;
    int64_t seats = gn_seats_in_software(stretch->reader->seats, &threads);
    seats = pass->wanted ? MIN(seats, pass->wanted) : seats;
    const int64_t estimate = pass->video->estimated_frames;
    const double unread = (double)(MIN(estimate ? estimate : GN_NO_END, pass->end) - stretch->end);
    const double left = fmax(unread, 0) + (double)stretch->reader->in_hand;
    const double share = stretch->in_hand ? (double)stretch->in_hand / left : 1;
    const int cores = MAX((int)(threads * fmax(share, 1.0 / (double)seats) + 0.5), 1);
    return MIN(cores + (cores > 2), MAX_THREADS); // One of them waits while its frame is scored.
}

// Starts the stretch over on a seat.
static bool sit_down(gn_stretch *stretch, gn_seat *seat, gn_error *err)
{
    const gn_reader *reader = stretch->reader;
    const gn_video *video = reader->pass->video;
    stretch->seat = seat;
    for (int i = 0; i < video->tracks; i++) {
        gn_lane *lane = &stretch->lanes[i];
        const gn_packet *opening = g_queue_peek_head(&lane->packets);
        const gn_decoder_params params = {
            .path = video->paths[i],
            .codec = reader->codecs[i],
            .pool = reader->pool,
            .hardware = seat->in_hardware ? video->hardware : NULL,
            .threads = seat->in_hardware ? 1 : decoder_threads(stretch),
            .reorder = lane->reorder,
            .counting = video->must_count,
            .first = stretch->first,
            .idr = seat->in_hardware && opening && opening->idr ? opening : NULL,
        };
        lane->next = lane->packets.head;
        if (!(seat->decoders[i] = gn_decoder_open(&params, seat->decoders[i], err)))
            return false;
    }
    return true;
}

static bool is_worth_moving(const gn_stretch *stretch)
{
    for (int i = 0; i < tracks_of(stretch); i++)
        if (gn_decoder_has_seen_damage(stretch->seat->decoders[i]))
            return false;
    return (stretch->end - stretch->least) * HARDWARE_LEAD > stretch->end - stretch->first;
}

// Software hands a stretch over if it only began it while the hardware was starting, and at the end
// of a pass, when sessions run out of work.
static bool find_seat(gn_stretch *stretch, gn_error *err)
{
    gn_seats *seats = stretch->reader->seats;
    gn_seat *seat = NULL;
    if (stretch->seat) {
        if (stretch->seat->in_hardware || !stretch->suits_hardware || !is_worth_moving(stretch))
            return true;
        seat = gn_reader_is_done(stretch->reader) ? gn_seats_take_spare(seats) : NULL;
        if (!seat && !gn_seats_are_crowded(seats))
            return true;
        gn_stretch_rise(stretch, NULL);
    }
    if (!seat)
        seat = gn_seats_take(seats, stretch->suits_hardware && !stretch->software_first, err);
    stretch->software_first = false;
    return seat && sit_down(stretch, seat, err);
}

static bool next_packet(gn_stretch *stretch, gn_lane *lane, gn_packet **packet, gn_error *err)
{
    while (stretch->reading && !lane->packets.length)
        if (!gn_stretch_read_step(stretch, err))
            return false;
    *packet = NULL;
    if (!stretch->suits_hardware) {
        *packet = g_queue_pop_head(&lane->packets);
    } else if (lane->next) {
        *packet = gn_packet_share(lane->next->data, err);
        lane->next = lane->next->next;
        return *packet;
    }
    return true;
}

static bool feed(gn_stretch *stretch, int track, gn_error *err)
{
    gn_packet *packet;
    if (!next_packet(stretch, &stretch->lanes[track], &packet, err))
        return false;
    const bool wanted =
        packet && (packet->number == GN_UNNUMBERED ||
                   (packet->number >= stretch->first && packet->number < stretch->end));
    return gn_decoder_send(stretch->seat->decoders[track], packet, wanted, err);
}

// Gives a track's next frame whose number is at least `least`, if it has one.
static bool decode_lane(gn_stretch *stretch, int track, int64_t least, gn_decoded *decoded,
                        gn_error *err)
{
    do {
        av_frame_free(&decoded->frame);
        if (!gn_reader_may_go_on(stretch->reader, err) ||
            !gn_decoder_receive(stretch->seat->decoders[track], decoded, err) ||
            (decoded->state == GN_DECODED_HUNGRY && !feed(stretch, track, err)))
            return false;
    } while (decoded->state == GN_DECODED_HUNGRY || (decoded->frame && decoded->number < least));
    return true;
}

// Decodes until all tracks show the same moment. `*number` is then -1 if one has run out.
static bool decode_in_step(gn_stretch *stretch, gn_decoded *decoded, int64_t *number, gn_error *err)
{
    *number = stretch->least;
    for (int i = 0; i < tracks_of(stretch);) {
        if (decoded[i].frame && decoded[i].number == *number) {
            i++;
            continue;
        }
        if (!decode_lane(stretch, i, *number, &decoded[i], err))
            return false;
        if (!decoded[i].frame) {
            *number = -1;
            break;
        }
        *number = decoded[i].number;
        i = 0;
    }
    return true;
}

static bool decode_on_seat(gn_stretch *stretch, bool whole, gn_frame *frame, gn_error *err)
{
    const gn_video *video = stretch->reader->pass->video;
    gn_decoded decoded[GN_MAX_TRACKS] = {0};
    bool ok = decode_in_step(stretch, decoded, &frame->number, err);
    frame->skimmed = stretch->seat->in_hardware && !whole;
    for (int i = 0; i < video->tracks; i++) {
        if (ok && frame->number >= 0)
            ok = gn_decoder_describe(stretch->seat->decoders[i], &decoded[i].frame, whole,
                                     &frame->pictures[i], err) ||
                 gn_fail_in(err, "%s", video->paths[i]);
        frame->owners[frame->tracks++] = decoded[i].frame;
    }
    return ok;
}

// Leaves a seat whose hardware is in trouble. After a failure another session may yet do.
static bool escape_trouble(gn_stretch *stretch)
{
    for (int i = 0; i < tracks_of(stretch); i++) {
        gn_error failure;
        const gn_trouble trouble = gn_decoder_trouble(stretch->seat->decoders[i], &failure);
        if (trouble != GN_NO_TROUBLE) {
            stretch->suits_hardware = trouble == GN_FAILED;
            gn_stretch_rise(stretch, trouble == GN_FAILED ? &failure : NULL);
            return true;
        }
    }
    return false;
}

static void conclude(gn_stretch *stretch)
{
    if (stretch->end == GN_NO_END)
        stretch->end = MAX(stretch->shown_end, stretch->first);
    const int64_t count = stretch->end - stretch->first;
    g_autofree uint8_t *votes = g_new0(uint8_t, count + 1);
    for (int i = 0; i < tracks_of(stretch); i++)
        gn_decoder_vouch(stretch->seat->decoders[i], stretch->first, stretch->end, votes);
    stretch->clean = g_new(bool, count + 1);
    for (int64_t i = 0; i < count; i++)
        stretch->clean[i] = votes[i] == tracks_of(stretch);
    gn_stretch_abandon(stretch);
}

static bool decode_next(gn_stretch *stretch, bool whole, gn_frame **frame, gn_error *err)
{
    g_autoptr(gn_frame) next = NULL;
    do {
        gn_frame_free(next);
        next = g_new0(gn_frame, 1);
        if (!find_seat(stretch, err) || !decode_on_seat(stretch, whole, next, err))
            return false;
    } while (escape_trouble(stretch));
    if (stretch->in_hand > 0) {
        stretch->in_hand--;
        stretch->reader->in_hand--;
    }
    if (next->number < 0) {
        conclude(stretch);
        return true;
    }
    stretch->least = stretch->shown_end = next->number + 1;
    stretch->given[stretch->seat->in_hardware]++;
    *frame = g_steal_pointer(&next);
    return true;
}

static bool give_frame(gn_stretch *stretch, bool whole, gn_frame **frame, gn_error *err)
{
    if ((*frame = g_queue_pop_head(&stretch->early)))
        return true;
    return stretch->clean || decode_next(stretch, whole, frame, err);
}

bool gn_stretch_decode(gn_stretch *stretch, gn_frame **frame, gn_error *err)
{
    return give_frame(stretch, true, frame, err);
}

bool gn_stretch_skim(gn_stretch *stretch, gn_frame **frame, gn_error *err)
{
    return give_frame(stretch, false, frame, err);
}

const bool *gn_stretch_clean_frames(const gn_stretch *stretch)
{
    return stretch->clean;
}

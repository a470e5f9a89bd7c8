// The yardstick for load_video.py, which shares no code with the engine. The packets of a valid
// video are in memory and its decoder is open. It is sent those that the wanted frames need, and
// nothing else happens.
#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

// It lasts as long as the process.
struct BareVideo {
  AVCodecContext* decoder = nullptr;
  AVFrame* frame = av_frame_alloc();
  std::vector<AVPacket*> packets;
  // For each frame.
  std::vector<int64_t> times;
  // The times of the frames that others refer to.
  std::set<int64_t> references;

  template <typename Take>
  void send(const AVPacket* packet, const Take& take) {
    avcodec_send_packet(decoder, packet);
    while (avcodec_receive_frame(decoder, frame) == 0) take(frame->pts);
    if (packet == nullptr) avcodec_flush_buffers(decoder);
  }
};

extern "C" BareVideo* open_video(const char* path) {
  AVFormatContext* file = nullptr;
  if (avformat_open_input(&file, path, nullptr, nullptr) < 0) return nullptr;
  avformat_find_stream_info(file, nullptr);
  const AVCodec* codec = nullptr;
  const int stream = av_find_best_stream(file, AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0);
  if (stream < 0) return nullptr;
  auto* const video = new BareVideo;
  video->decoder = avcodec_alloc_context3(codec);
  avcodec_parameters_to_context(video->decoder, file->streams[stream]->codecpar);
  video->decoder->thread_count = 1;
  avcodec_open2(video->decoder, codec, nullptr);

  const auto note = [&](int64_t time) { video->references.insert(time); };
  video->decoder->skip_frame = AVDISCARD_NONREF;
  for (AVPacket* packet = av_packet_alloc(); av_read_frame(file, packet) == 0;) {
    if (packet->stream_index == stream) {
      if ((packet->flags & AV_PKT_FLAG_DISCARD) == 0) video->times.push_back(packet->pts);
      packet->flags &= ~AV_PKT_FLAG_DISCARD;
      video->packets.push_back(av_packet_clone(packet));
      video->send(packet, note);
    }
    av_packet_unref(packet);
  }
  video->send(nullptr, note);
  video->decoder->skip_frame = AVDISCARD_DEFAULT;
  std::ranges::sort(video->times);
  avformat_close_input(&file);
  return video;
}

// Gives the number of packets that it decoded, or -1 if a wanted frame did not come.
extern "C" int decode_frames(BareVideo* video, const int64_t* frames, size_t count) {
  std::set<int64_t> wanted;
  for (const int64_t frame : std::span(frames, count)) wanted.insert(video->times[frame]);
  size_t taken = 0;
  const auto take = [&](int64_t time) { taken += wanted.count(time); };
  int decoded = 0;
  std::vector<const AVPacket*> waiting;
  for (const AVPacket* packet : video->packets) {
    if ((packet->flags & AV_PKT_FLAG_KEY) != 0 && !waiting.empty()) {
      video->send(nullptr, take);
      waiting.clear();
    }
    const bool is_wanted = wanted.contains(packet->pts);
    if (is_wanted || video->references.contains(packet->pts)) waiting.push_back(packet);
    if (!is_wanted) continue;
    for (const AVPacket* needed : waiting) video->send(needed, take);
    decoded += static_cast<int>(waiting.size());
    waiting.clear();
  }
  video->send(nullptr, take);
  return taken == wanted.size() ? decoded : -1;
}

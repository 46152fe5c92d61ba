// The last voter: each pin is the majority of the output paths' bits. With one path, it is only wires.
// A path whose output word is outvoted counts in `disagree` as the copy of its number does.
// Latency: none. Python twin: stuckat.spec.redundancy.scheme.vote_on_words.
`default_nettype none

module stuckat_voter #(
    parameter integer PATHS     = 3,   // 1 or 3
    parameter integer COPIES    = 3,   // at least as many
    parameter integer WORD_BITS = 16,  // of an output word
    parameter integer BEAT_BITS = 40   // of the rest of a beat
) (
    input  wire [3*PATHS-1:0]         path_handshakes,  // of each: path 0 lowest
    input  wire [PATHS*WORD_BITS-1:0] path_words,
    input  wire [PATHS*BEAT_BITS-1:0] path_beats,
    input  wire [PATHS*COPIES-1:0]    path_outvoted,
    output wire [2:0]                 handshakes,
    output wire [WORD_BITS-1:0]       word,
    output wire [BEAT_BITS-1:0]       beat,
    output wire [COPIES-1:0]          disagree
);
    wire [COPIES-1:0] outvoted;

    stuckat_majority #(.COPIES(PATHS), .BITS(3)) handshake_vote (.votes(path_handshakes), .result(handshakes));
    stuckat_majority #(.COPIES(PATHS), .BITS(WORD_BITS)) word_vote (.votes(path_words), .result(word));
    stuckat_majority #(.COPIES(PATHS), .BITS(BEAT_BITS)) beat_vote (.votes(path_beats), .result(beat));
    stuckat_majority #(.COPIES(PATHS), .BITS(COPIES)) outvoted_vote (.votes(path_outvoted), .result(outvoted));

    // With `if`, an unknown word counts as different.
    function [COPIES-1:0] other_than(input [WORD_BITS-1:0] voted, input [PATHS*WORD_BITS-1:0] all);
        integer p;
        begin
            other_than = 0;
            for (p = 0; p < PATHS; p = p + 1)
                if (all[p*WORD_BITS +: WORD_BITS] == voted) other_than[p] = 1'b0;
                else other_than[p] = 1'b1;
        end
    endfunction

    generate
        if (PATHS == 1) begin : g_one
            assign disagree = outvoted;
        end else begin : g_many
            assign disagree = outvoted | other_than(word, path_words);
        end
    endgenerate
endmodule

`default_nettype wire

// The number that a layer multiplies by, from a word of the value memory: its raw integer less the zero point.
// Latency: none. Python twin: the first factor in stuckat.spec.networks.fixed.FixedNetwork.sums.
`default_nettype none

module stuckat_operand #(
    parameter integer         LAYERS     = 1,
    parameter integer         LAYER_BITS = 1,    // width of a layer's number
    parameter integer         WORD_BITS  = 8,    // a narrower word is extended to this as its encoding asks
    parameter integer         BITS       = 9,    // holds any result; at least WORD_BITS
    parameter [32*LAYERS-1:0] ENCODING   = 1,    // per layer, of what it reads: as in stuckat_code
    parameter [32*LAYERS-1:0] ZERO       = 128   // per layer, signed: the zero point of what it reads
) (
    input  wire [LAYER_BITS-1:0] layer,
    input  wire [WORD_BITS-1:0]  word,
    output wire [BITS-1:0]       value
);
    localparam [1:0] SIGNED = 0, BIPOLAR = 2;

    wire [31:0] k = {{(32 - LAYER_BITS){1'b0}}, layer};
    wire [1:0] encoding = ENCODING[32*k +: 2];
    wire [32:0] zero = {ZERO[32*k+31], ZERO[32*k +: 32]};
    wire [BITS-1:0] extended = {{(BITS - WORD_BITS){encoding == SIGNED && word[WORD_BITS-1]}}, word};

    assign value = encoding == BIPOLAR ? {{(BITS - 1){!word[0]}}, 1'b1} : extended - zero[BITS-1:0];

    wire unused = &{1'b0, zero};
endmodule

`default_nettype wire

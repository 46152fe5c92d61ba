// The encoder and the decoder of a memory whose layers each have words of their own width, encoding and code.
// A layer's words lie in the low bits of its lowest lanes. The other bits are never read, and a spare lane reads as 0.
// Latency: none to encode. `decoded` comes with `words` or, with STAGED, a cycle later; it holds as long as they do.
// Python twin: stuckat.spec.words.FixedRegisters.
`default_nettype none

module stuckat_layer_codes #(
    parameter integer         LAYERS      = 1,
    parameter integer         LAYER_BITS  = 1,   // width of a layer's number
    parameter integer         LANES       = 1,   // words in a row
    parameter [32*LAYERS-1:0] SPARE_LANES = 0,   // per layer: the top lanes that hold none of its words
    parameter [32*LAYERS-1:0] DATA_BITS   = 16,  // per layer: width of a word without check bits; 0 if it has no word
    parameter [32*LAYERS-1:0] STORED_BITS = 16,  // per layer: with them
    parameter [32*LAYERS-1:0] ENCODING    = 0,   // per layer: as in stuckat_code
    parameter [32*LAYERS-1:0] CODE        = 0,   // per layer, signed: as in stuckat_code
    parameter integer         STAGED      = 0,   // 1 for a register before the decoder, which any code needs
    parameter integer         WORD_BITS   = 16,  // of a lane of `words`
    parameter integer         RAW_BITS    = 16,  // of a lane of `decoded`
    parameter integer         READ_CYCLES = 1    // from `rd_en` to `words`
) (
    /* verilator lint_off UNUSED */  // where the words need no decoding
    input  wire                       clk,
    input  wire [LAYER_BITS-1:0]      wr_layer,
    input  wire [63:0]                wr_data,  // in its low bits
    input  wire                       rd_en,
    input  wire [LAYER_BITS-1:0]      rd_layer,
    input  wire [LANES*WORD_BITS-1:0] words,
    /* verilator lint_on UNUSED */
    output wire [WORD_BITS-1:0]       encoded,
    output wire [LANES*RAW_BITS-1:0]  decoded,  // signed raw integers
    output wire [1:0]                 flags     // {uncorrectable, corrected}, in any lane
);
    localparam [31:0] WHOLE_WORD = 32'd0 + WORD_BITS;
    localparam IS_PLAIN = DATA_BITS == {LAYERS{WHOLE_WORD}} && RAW_BITS == WORD_BITS && SPARE_LANES == 0
                       && ENCODING == 0 && STAGED == 0;

    function [127:0] kind_of(input integer n);
        kind_of = {SPARE_LANES[32*n +: 32], DATA_BITS[32*n +: 32], ENCODING[32*n +: 32], CODE[32*n +: 32]};
    endfunction

    // Layers of one kind share the first one's encoder and decoder.
    function integer first_like(input integer n);
        integer other;
        begin
            first_like = n;
            for (other = n - 1; other >= 0; other = other - 1) if (kind_of(other) == kind_of(n)) first_like = other;
        end
    endfunction

    genvar m, sharer;
    generate
        if (IS_PLAIN) begin : g_plain
            assign encoded = wr_data[WORD_BITS-1:0];
            assign decoded = words;
            assign flags   = 2'b00;
        end else begin : g_per_layer
            localparam integer INDEX_BITS = LAYERS > 1 ? $clog2(LAYERS) : 1;
            wire [WORD_BITS-1:0] encoded_for [0:LAYERS-1];
            wire [LANES*RAW_BITS+1:0] decoded_for [0:LAYERS-1];  // {flags, raw integers}
            wire [INDEX_BITS-1:0] encoder = LAYERS > 1 ? wr_layer[INDEX_BITS-1:0] : {INDEX_BITS{1'b0}};
            wire [INDEX_BITS-1:0] reader  = LAYERS > 1 ? rd_layer[INDEX_BITS-1:0] : {INDEX_BITS{1'b0}};
            wire [INDEX_BITS-1:0] decoder;
            wire has_words;

            stuckat_delay #(.BITS(1), .CYCLES(READ_CYCLES)) read_delay (.clk(clk), .early(rd_en), .late(has_words));

            stuckat_delay #(.BITS(INDEX_BITS), .CYCLES(READ_CYCLES + STAGED)) layer_delay (
                .clk(clk), .early(reader), .late(decoder)
            );

            assign encoded = encoded_for[encoder];
            assign {flags, decoded} = decoded_for[decoder];

            for (m = 0; m < LAYERS; m = m + 1) begin : g_layer
                if (DATA_BITS[32*m +: 32] == 0) begin : g_no_words
                    assign encoded_for[m] = 0;
                    assign decoded_for[m] = 0;
                end else if (first_like(m) == m) begin : g_code
                    localparam integer BITS = DATA_BITS[32*m +: 32], STORED = STORED_BITS[32*m +: 32];
                    localparam integer SPARE = SPARE_LANES[32*m +: 32], USED = LANES - SPARE;
                    wire [STORED-1:0] codeword;
                    wire [USED*RAW_BITS-1:0] raw;
                    wire corrected, uncorrectable;

                    stuckat_code #(
                        .BITS(BITS), .CODE($signed(CODE[32*m +: 32])), .STORED_BITS(STORED), .LANES(USED),
                        .WORD_BITS(WORD_BITS), .RAW_BITS(RAW_BITS), .ENCODING(ENCODING[32*m +: 32]), .STAGED(STAGED)
                    ) code (
                        .clk(clk), .valid(has_words), .plain(wr_data[BITS-1:0]), .encoded(codeword),
                        .words(words[USED*WORD_BITS-1:0]), .decoded(raw),
                        .corrected(corrected), .uncorrectable(uncorrectable)
                    );

                    wire [WORD_BITS-1:0] padded = {{(WORD_BITS - STORED){1'b0}}, codeword};
                    wire [LANES*RAW_BITS+1:0] flagged = {uncorrectable, corrected, {(SPARE * RAW_BITS){1'b0}}, raw};

                    for (sharer = m; sharer < LAYERS; sharer = sharer + 1) begin : g_later
                        if (first_like(sharer) == m) begin : g_sharing
                            assign encoded_for[sharer] = padded;
                            assign decoded_for[sharer] = flagged;
                        end
                    end
                end
            end
        end
    endgenerate
endmodule

`default_nettype wire

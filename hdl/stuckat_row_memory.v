// A stuckat_memory with a second one for each row's check bits, which it keeps right as single words are written.
//
// A write reads its row, and stores the word and the new check bits in the next cycle. A read or a write of that row
// in that cycle gets the new one. The check bits change by the difference between the new word and the corrected old one,
// so a bad bit elsewhere in the row stays as visible as it was, and one in the old word is gone.
// Latency: 1 cycle. It takes a read or a write in every cycle, but not both.
// Python twin: stuckat.spec.store.Store.
`default_nettype none

module stuckat_row_memory #(
    parameter integer BITS       = 8,    // width of a word
    parameter integer LANES      = 8,    // words in a row
    parameter integer DEPTH      = 256,  // rows
    parameter integer ROW_BITS   = 8,    // width of a row address
    parameter integer CHECK_BITS = 8,    // of a row
    parameter         FILE       = "",   // the $readmemh image of the words
    parameter         CHECK_FILE = ""    // of the check bits
) (
    input  wire                  clk,
    input  wire                  wr_en,         // a word, and the check bits to suit
    input  wire                  wr_raw,        // with wr_en: leave the check bits as they are
    input  wire                  wr_checks_en,  // the check bits alone
    input  wire [ROW_BITS-1:0]   wr_row,
    input  wire [15:0]           wr_lane,
    input  wire [BITS-1:0]       wr_data,
    input  wire [CHECK_BITS-1:0] wr_checks,
    input  wire                  rd_en,
    input  wire [ROW_BITS-1:0]   rd_row,
    output wire [LANES*BITS-1:0] rd_data,
    output wire [CHECK_BITS-1:0] rd_checks
);
    localparam integer WIDTH = LANES * BITS;

    // The write under way. No reset may drop it, so it starts from power-on values, as the memories do.
    reg storing_word, storing_checks;
    initial {storing_word, storing_checks} = 2'b00;
    reg [ROW_BITS-1:0] row;
    reg [15:0] lane;
    reg [BITS-1:0] word;
    reg [CHECK_BITS-1:0] written_checks;

    reg is_stale;  // the row was being stored in the cycle of its read
    reg [CHECK_BITS+WIDTH-1:0] newest_row;

    wire writing = wr_en || wr_checks_en;
    wire reading = rd_en || writing;
    wire storing = storing_word || storing_checks;
    wire [ROW_BITS-1:0] read_row = writing ? wr_row : rd_row;
    wire [WIDTH-1:0] stored_data, culprit;
    wire [CHECK_BITS-1:0] stored_checks, computed, change;

    assign {rd_checks, rd_data} = is_stale ? newest_row : {stored_checks, stored_data};

    function [WIDTH-1:0] bits_of(input [15:0] wanted_lane);
        integer i;
        for (i = 0; i < LANES; i = i + 1) bits_of[i*BITS +: BITS] = {BITS{wanted_lane == i[15:0]}};
    endfunction

    wire [WIDTH-1:0] replaced = storing_word ? bits_of(lane) : {WIDTH{1'b0}};
    wire [WIDTH-1:0] new_data = (rd_data & ~replaced) | ({LANES{word}} & replaced);
    wire [CHECK_BITS-1:0] changed_checks = storing_word ? rd_checks ^ change : written_checks;
    wire [CHECK_BITS-1:0] new_checks = storing_checks ? changed_checks : rd_checks;

    /* verilator lint_off PINCONNECTEMPTY */
    stuckat_row_code #(.WIDTH(WIDTH), .CHECK_BITS(CHECK_BITS)) old_row (
        .data(rd_data), .checks(computed), .syndrome(computed ^ rd_checks), .culprit(culprit), .flags()
    );

    stuckat_row_code #(.WIDTH(WIDTH), .CHECK_BITS(CHECK_BITS)) difference (
        .data((rd_data ^ culprit ^ new_data) & replaced), .checks(change), .syndrome({CHECK_BITS{1'b0}}), .culprit(),
        .flags()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    always @(posedge clk) begin
        storing_word   <= wr_en;
        storing_checks <= wr_checks_en || (wr_en && !wr_raw);
        if (writing) begin
            row            <= wr_row;
            lane           <= wr_lane;
            word           <= wr_data;
            written_checks <= wr_checks;
        end
        if (reading) is_stale <= storing && read_row == row;
        if (storing) newest_row <= {new_checks, new_data};
    end

    stuckat_memory #(.BITS(BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(FILE)) words (
        .clk(clk), .wr_en(storing_word), .wr_row(row), .wr_lane(lane), .wr_data(word),
        .rd_en(reading), .rd_row(read_row), .rd_data(stored_data)
    );

    stuckat_memory #(.BITS(CHECK_BITS), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(CHECK_FILE)) checks (
        .clk(clk), .wr_en(storing_checks), .wr_row(row), .wr_lane(16'd0), .wr_data(new_checks),
        .rd_en(reading), .rd_row(read_row), .rd_data(stored_checks)
    );
endmodule

`default_nettype wire

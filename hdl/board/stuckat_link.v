// The board's end of the host link: SLIP frames with a CRC-32, one reply to each intact request.
// docs/reference/fpga.md gives the protocol. Python twin: stuckat.hardware.link.frames.
//
// A pattern goes straight into the network as it arrives, so the link needs no buffer. A bad frame
// therefore resets the network, which also disarms its faults. Every reply counts the commands since
// the last reset, so the host cannot miss that.
//
// Bytes must come and go at least 8 cycles apart. All that follows from the state is worked out in registers
// between them, which keeps every path short.
`default_nettype none

module stuckat_link #(
    parameter integer  INPUTS    = 4,   // words in a pattern
    parameter integer  IN_BITS   = 16,  // width of each
    parameter integer  BEAT_BITS = 60,  // width of an output beat; its top bit marks the last
    parameter [103:0]  IDENTITY  = 0,   // what a RESET request is answered with
    parameter [31:0]   TAG       = 1    // names the weights in the memory images; never 0
) (
    input  wire                 clk,
    input  wire                 rst,
    input  wire                 rx_valid,
    input  wire [7:0]           rx_data,
    output wire                 tx_valid,
    input  wire                 tx_ready,
    output reg  [7:0]           tx_data,
    output reg                  net_rst,
    output reg                  cfg_valid,
    output wire [207:0]         cfg_command,
    output wire [IN_BITS-1:0]   in_data,
    output reg                  in_valid,   // the network is always ready for a pattern's inputs
    input  wire [BEAT_BITS-1:0] beat,
    input  wire                 beat_valid,
    output reg                  beat_ready
);
    localparam [7:0] END = 8'hC0, ESC = 8'hDB, ESC_END = 8'hDC, ESC_ESC = 8'hDD;
    localparam [1:0] RESET = 0, COMMAND = 1, RUN = 2, SET_TAG = 3;
    // A frame is a head, then a body of words, then the CRC. PAST follows the CRC.
    localparam [1:0] HEAD = 0, BODY = 1, CRC = 2, PAST = 3;
    localparam [31:0] CRC_START = 32'hFFFFFFFF, CRC_RESIDUE = 32'hDEBB20E3;
    localparam [4:0] REQUEST_HEAD_BYTES = 2, REPLY_HEAD_BYTES = 7, CRC_BYTES = 4;
    localparam [4:0] COMMAND_BYTES = 26, TAG_BYTES = 4, IDENTITY_BYTES = 13;
    localparam [31:0] IN_BYTES = (IN_BITS + 7) / 8, BEAT_BYTES = (BEAT_BITS + 7) / 8;
    localparam [31:0] LAST_INPUT = INPUTS - 1;
    localparam WORD_BITS = INPUTS > 1 ? $clog2(INPUTS) : 1;

    function [31:0] crc_after(input [31:0] earlier, input [7:0] data);
        integer n;
        begin
            crc_after = earlier ^ {24'd0, data};
            for (n = 0; n < 8; n = n + 1) crc_after = (crc_after >> 1) ^ (32'hEDB88320 & {32{crc_after[0]}});
        end
    endfunction

    reg replying, escaped;
    reg [1:0] section, op;
    reg [4:0] position;         // of a byte within its head, word or CRC
    reg [WORD_BITS-1:0] word;
    reg [7:0] request_id;       // the request's, which the reply repeats
    reg [8*COMMAND_BYTES-1:0] body;  // the request's latest word: a command, an input or a tag
    reg [15:0] commands;
    reg [31:0] crc, tag;
    reg invalid;                // the request ran on past its CRC, or has an unknown op

    // ---- The byte that comes in or goes out ----

    wire [255:0] reply_body = op == RESET ? {152'd0, IDENTITY} : {{(256 - BEAT_BITS){1'b0}}, beat};
    reg [255:0] sending;        // the head, the word or the CRC that is going out

    always @*
        case (section)
            HEAD:    sending = {200'd0, tag, commands, request_id};
            CRC:     sending = {224'd0, ~crc};
            default: sending = reply_body;
        endcase

    reg [7:0] octet;            // as it is in the frame, without its escape
    reg needs_escape;
    reg [3:0] offered;          // for how many cycles there has been a byte to send
    reg frame_ends, advance, escapes;

    assign tx_valid = offered[3];
    wire tx_done = tx_valid && tx_ready;
    wire arrives = rx_valid && rx_data != END;
    wire settling = rst || tx_done || frame_ends || advance || escapes || beat_ready;

    always @(posedge clk) begin
        if (replying) octet <= sending[8*position +: 8];
        else if (escaped && rx_data == ESC_END) octet <= END;
        else if (escaped && rx_data == ESC_ESC) octet <= ESC;
        else octet <= rx_data;

        needs_escape <= section != PAST && (octet == END || octet == ESC);
        if (section == PAST) tx_data <= END;
        else if (!needs_escape) tx_data <= octet;
        else if (!escaped) tx_data <= ESC;
        else tx_data <= octet == END ? ESC_END : ESC_ESC;

        if (settling || !replying || (section == BODY && op == RUN && !beat_valid)) offered <= 4'd0;
        else offered <= {offered[2:0], 1'b1};

        frame_ends <= !rst && rx_valid && rx_data == END;
        advance    <= !rst && (replying ? tx_done && (escaped || !needs_escape) : arrives && (escaped || rx_data != ESC));
        escapes    <= !rst && (replying ? tx_done : rx_valid);
    end

    // ---- Its place in the frame ----

    wire [4:0] reply_bytes   = op == RESET ? IDENTITY_BYTES : BEAT_BYTES[4:0];
    wire [4:0] request_bytes = op == COMMAND ? COMMAND_BYTES
                             : op == RUN     ? IN_BYTES[4:0]
                             :                 TAG_BYTES;
    wire has_body = replying ? op == RESET || op == RUN : octet[1:0] != RESET;
    reg [4:0] last_position;
    reg word_ends, body_ends, is_intact, is_empty, is_storing;

    always @(posedge clk) begin
        case (section)
            HEAD:    last_position <= replying ? REPLY_HEAD_BYTES - 5'd1 : REQUEST_HEAD_BYTES - 5'd1;
            BODY:    last_position <= (replying ? reply_bytes : request_bytes) - 5'd1;
            default: last_position <= CRC_BYTES - 5'd1;
        endcase
        word_ends  <= position == last_position;
        body_ends  <= op != RUN || (replying ? beat[BEAT_BITS-1] : word == LAST_INPUT[WORD_BITS-1:0]);
        is_intact  <= !replying && section == PAST && !invalid && !escaped && crc == CRC_RESIDUE;
        is_empty   <= !replying && section == HEAD && position == 5'd0;
        is_storing <= !replying && section == BODY;
    end

    assign cfg_command = body;
    assign in_data     = body[IN_BITS-1:0];

    wire is_write;

    /* verilator lint_off PINCONNECTEMPTY */
    stuckat_command fields (
        .valid(cfg_valid), .command(cfg_command), .copy(8'd0), .any_write(is_write), .write(), .read(), .arm(), .negate(),
        .disarm(), .slot(), .layer(), .lane(), .row(), .clear(), .data()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    integer n;
    always @(posedge clk) begin
        net_rst    <= rst || (frame_ends && (is_intact ? op == RESET : !is_empty));
        cfg_valid  <= !rst && frame_ends && is_intact && op == COMMAND;
        in_valid   <= !rst && advance && is_storing && op == RUN && word_ends;
        beat_ready <= !rst && advance && replying && section == BODY && op == RUN && word_ends;

        if (advance && is_storing)
            for (n = 0; n < COMMAND_BYTES; n = n + 1) if (position == n[4:0]) body[8*n +: 8] <= octet;

        if (net_rst) commands <= 16'd0;
        else if (cfg_valid) commands <= commands + 16'd1;

        if (rst) tag <= TAG;
        else if (cfg_valid && is_write) tag <= 32'd0;  // the weights no longer have a name
        else if (frame_ends && is_intact && op == SET_TAG) tag <= body[8*TAG_BYTES-1:0];

        // An END from the host also abandons a reply, so a network that hangs cannot lock the link.
        if (rst || frame_ends || (replying && advance && section == PAST)) begin
            replying <= !rst && frame_ends && is_intact;
            section  <= HEAD;
            position <= 5'd0;
            word     <= 0;
            crc      <= CRC_START;
            escaped  <= 1'b0;
            invalid  <= 1'b0;
        end else if (advance) begin
            escaped  <= 1'b0;
            position <= word_ends ? 5'd0 : position + 5'd1;
            if (!replying || section != CRC) crc <= crc_after(crc, octet);
            if (word_ends)
                case (section)
                    HEAD:    section <= has_body ? BODY : CRC;
                    BODY:    if (body_ends) section <= CRC; else word <= word + 1'b1;
                    default: section <= PAST;
                endcase
            if (!replying)
                case (section)
                    HEAD:    if (word_ends) {invalid, op} <= {|octet[7:2], octet[1:0]};
                             else request_id <= octet;
                    PAST:    invalid <= 1'b1;
                    default: ;
                endcase
        end else if (escapes) escaped <= 1'b1;
    end
endmodule

`default_nettype wire
